#include "daemon/sandbox/git/repository.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "daemon/sandbox/git/git_config.h"
#include "policy/find/machine.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Unlike view_resolve(), this adds nothing to the view. Returns NULL for a missing file. */
static const char *resolve(struct view *view, const char *folder, const char *path)
{
	SCOPED(memory_release)
	char *real = realpath(path[0] == '/' ? path : view_join(view, folder, path), NULL);

	return real ? arena_copy(&view->arena, slice_of(real)).data : NULL;
}

static bool is_same(const char *path, const char *other)
{
	return path && other && strcmp(path, other) == 0;
}

/* Returns the path after `prefix` in one of git's files of one line, or NULL. */
static const char *read_pointer(struct view *view, const char *folder, const char *name,
                                const char *prefix)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing((size_t)2 * PATH_MAX);
	struct error unreadable;

	if (!file_read(view_join(view, folder, name), &text, &unreadable))
		return NULL;

	struct slice line = buffer_slice(&text);
	while (slice_ends_with(line, SLICE("\n")) || slice_ends_with(line, SLICE("\r")))
		line.length--;
	return slice_take_prefix(&line, slice_of(prefix)) && line.length
	           ? arena_copy(&view->arena, line).data
	           : NULL;
}

static void find_folders(struct repository *repository, struct view *view)
{
	const char *pointer = read_pointer(view, repository->root, ".git", "gitdir: ");
	const char *folder = resolve(view, repository->root, pointer ? pointer : ".git");
	const char *common = folder ? read_pointer(view, folder, "commondir", "") : NULL;

	repository->folder = folder;
	repository->common = common ? resolve(view, folder, common) : folder;
}

static const char *find_git(struct layout *layout)
{
	struct view *view = &layout->view;

	for (struct slice rest = slice_of(layout_trusted_path(layout)), folder; rest.length;) {
		slice_cut(&rest, ':', &folder);

		struct resolved_path git =
			view_resolve(view, arena_format(&view->arena, "%.*s/git", SLICE_ARGS(folder)));
		if (git.exists && !git.via_writable_link && access(git.path, X_OK) == 0 &&
		    !view_entry_is_writable(view_cover(view, git.path)))
			return arena_format(&view->arena, "%.*s/git", SLICE_ARGS(folder));
	}
	return NULL;
}

static bool is_visible(const struct view *view, const char *path)
{
	return view_entry_shows_host(view_cover(view, path));
}

/* Returns the working tree that a folder below `worktrees` names as its own, or NULL. */
static const char *find_worktree(struct view *view, const char *folder)
{
	const char *pointer = read_pointer(view, folder, "gitdir", "");

	return pointer ? resolve(view, folder, view_parent(view, pointer)) : NULL;
}

/*
 * An earlier sandbox may have written .git, and any folder that it points to within the project.
 * So only a file inside the folder that would be shown can prove that the two belong together.
 */
static bool worktree_agrees(const struct repository *repository, struct view *view)
{
	return is_same(view_parent(view, repository->folder),
	               view_join(view, repository->common, "worktrees")) &&
	       resolve(view, repository->common, "HEAD") &&
	       resolve(view, repository->common, "objects") &&
	       is_same(find_worktree(view, repository->folder), repository->root);
}

const char *repository_find_main(const char *root, struct view *view)
{
	struct repository repository = {.root = root};

	find_folders(&repository, view);
	return repository.common && worktree_agrees(&repository, view) ? repository.common : NULL;
}

/* A submodule's folder names its working tree in core.worktree. */
static bool configuration_agrees(const struct repository *repository, struct view *view)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(GIT_CONFIG_MAX);
	struct word_list entries;
	struct error unreadable;

	if (!file_read(view_join(view, repository->folder, "config"), &text, &unreadable) ||
	    !git_config_parse(repository->git, buffer_slice(&text), &view->arena, &entries))
		return false;

	const char *tree = git_config_get(entries, "core.worktree");
	return tree && is_same(resolve(view, repository->folder, tree), repository->root);
}

/* Inside, these worktrees seem to be gone, so `git worktree prune` would delete their state. */
static void freeze_other_worktrees(const struct repository *repository, struct view *view)
{
	const char *parent = view_join(view, repository->common, "worktrees");
	DIR *entries = opendir(parent);

	for (const struct dirent *entry; entries && (entry = readdir(entries));) {
		const char *folder = view_join(view, parent, entry->d_name);
		const char *tree = find_worktree(view, folder);

		if (tree && !is_visible(view, tree))
			view_guard(view, VIEW_FROZEN, folder);
	}
	if (entries)
		closedir(entries);
}

static bool show_folders(const struct repository *repository, struct view *view,
                         struct error *error)
{
	const char *common = repository->common;
	bool is_worktree = !is_same(repository->folder, common);

	if (!common) {
		notice("git will not work: %s/.git points to nothing; try `git worktree repair`",
		       repository->root);
		return true;
	}
	if (!is_visible(view, common)) {
		if (is_worktree && !worktree_agrees(repository, view))
			return error_set(error,
			                 "%s/.git points to %s, which does not point back. If you moved this "
			                 "worktree, run `git worktree repair`; if not, a sandbox may have "
			                 "written that file",
			                 repository->root, repository->folder);
		if (!is_worktree && !configuration_agrees(repository, view)) {
			notice("git will not work: .git points to %s, which does not point back. If that is "
			       "this project's repository, add --rw %s",
			       common, common);
			return true;
		}
		view_add(view, VIEW_WORK, common, NULL);
	}
	freeze_other_worktrees(repository, view);
	return true;
}

bool repository_open(struct repository *repository, struct layout *layout, bool show,
                     struct error *error)
{
	struct view *view = &layout->view;
	const char *root = machine_find_repository(layout->work, &view->arena);

	*repository = (struct repository){.root = root ? root : layout->work};
	if (root && show && !is_visible(view, root))
		view_add(view, VIEW_WORK, root, NULL);
	repository->git = find_git(layout);
	if (!root) {
		repository->folder = view_join(view, layout->work, ".git");
		return true;
	}
	find_folders(repository, view);
	if (show && !show_folders(repository, view, error))
		return false;

	bool works =
		repository->common && is_visible(view, root) && is_visible(view, repository->common);
	if (works)
		layout->git_folder = repository->common;
	else if (!show && repository->common)
		notice("git needs --repo here, because the repository is in %s", repository->common);

	/* The pointer's path must also work inside, where it may cross links of the host. */
	const char *pointer = works ? read_pointer(view, root, ".git", "gitdir: ") : NULL;
	if (pointer)
		view_resolve(view, pointer[0] == '/' ? pointer : view_join(view, root, pointer));
	return true;
}

static bool is_mask(const struct view_entry *entry)
{
	return entry->kind == VIEW_HIDDEN || entry->kind == VIEW_FORBIDDEN;
}

const struct view_entry **repository_list_covered(const struct repository *repository,
                                                  struct view *view)
{
	const struct view_entry *entry,
		**list = ARENA_NEW(&view->arena, const struct view_entry *, view->entries.count + 1);
	size_t count = 0;
	struct stat status;

	TABLE_EACH (entry, &view->entries)
		if (strcmp(repository->root, "/") != 0 && view_is_within(entry->path, repository->root) &&
		    !view_entry_shows_host(entry) && !strstr(entry->path, "/.git/") &&
		    is_visible(view, view_parent(view, entry->path)) && lstat(entry->path, &status) == 0 &&
		    (S_ISREG(status.st_mode) || (S_ISDIR(status.st_mode) && is_mask(entry))))
			list[count++] = entry;
	return list;
}
