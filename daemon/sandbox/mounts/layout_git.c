/* Protects a repository's hooks and configuration, whose commands the host's git would run. */
#include "daemon/sandbox/mounts/layout.h"

#include "base/os/file.h"

#include "policy/find/machine.h"
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The files that redirect git to another folder, and the settings of linked worktrees. */
#define FURTHER_FILES "{,worktrees/*/}{commondir,config.worktree}"

static mode_t type_of(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 ? status.st_mode & S_IFMT : 0;
}

static bool freeze(struct layout *layout, const char *path, struct error *error)
{
	struct view *view = &layout->view;

	if (type_of(path) != S_IFLNK) {
		view_guard(view, VIEW_FROZEN, path);
		return true;
	}

	struct resolved_path resolved = view_resolve(view, path);
	const struct view_entry *target = table_get(&view->entries, slice_of(resolved.path));
	if (!layout->protects_links)
		return (target && target->kind == VIEW_NAMED_WRITE) ||
		       error_set(error,
		                 "%s is a link, which the sandbox could replace with code that your git "
		                 "would run: protect it with --repo, or accept that with --rw %s",
		                 path, path);
	if (!resolved.exists &&
	    (!resolved.path || view_entry_is_writable(view_cover(view, resolved.path))))
		return error_set(error,
		                 "%s is a link to nothing, so the sandbox could put code there that "
		                 "your git would run: remove the link",
		                 path);
	view_freeze_links(view, path);
	/* git must write to its own folder, whose hooks and configuration are frozen separately. */
	if (resolved.exists && !(layout->git_folder && strcmp(basename(path), ".git") == 0 &&
	                         strcmp(resolved.path, layout->git_folder) == 0))
		view_guard(view, VIEW_FROZEN, resolved.path);
	return true;
}

static void note_config(struct layout *layout, const char *path)
{
	struct layout_path *config = ARENA_NEW(&layout->view.arena, struct layout_path, 1);

	*config = (struct layout_path){layout->git_configs, view_resolve(&layout->view, path).path};
	for (const struct layout_path *known = config->next; known && config->path; known = known->next)
		if (strcmp(known->path, config->path) == 0)
			return;
	if (config->path && type_of(config->path) == S_IFREG)
		layout->git_configs = config;
}

/* A submodule's name may have any number of slashes, and it may have submodules itself. */
static void freeze_submodules(struct layout *layout, const char *git)
{
	struct view *view = &layout->view;
	FTS *walk = fts_open((char *[]){(char *)view_join(view, git, "modules"), NULL},
	                     FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);

	for (FTSENT *entry; walk && (entry = fts_read(walk));) {
		if (entry->fts_info != FTS_D)
			continue;

		const char *config = view_join(view, entry->fts_path, "config");
		if (type_of(config) == S_IFREG) {
			view_guard(view, VIEW_FROZEN, config);
			note_config(layout, config);
			view_guard(view, VIEW_FROZEN, view_join(view, entry->fts_path, "hooks"));
		} else if (slice_is_listed(slice_of(entry->fts_name), "objects refs logs lfs")) {
			fts_set(walk, entry, FTS_SKIP);
		}
	}
	if (walk)
		fts_close(walk);
}

/* Each linked worktree keeps its own submodules. */
static void freeze_all_submodules(struct layout *layout, const char *git)
{
	const char **worktrees =
		machine_list(view_join(&layout->view, git, "worktrees"), &layout->view.arena);

	freeze_submodules(layout, git);
	for (; worktrees && *worktrees; worktrees++)
		freeze_submodules(layout, *worktrees);
}

/*
 * Creates the hooks and the configuration if they are missing, since a mount needs an existing
 * target. If we cannot create them, neither can the sandbox.
 */
static bool freeze_folder(struct layout *layout, const char *git, struct error *error)
{
	struct view *view = &layout->view;
	const char *hooks = view_join(view, git, "hooks"), *config = view_join(view, git, "config");
	SCOPED(buffer_release) struct buffer pattern = buffer_growing(SIZE_MAX);
	glob_t found;

	mkdir(hooks, 0777);
	mknod(config, S_IFREG | 0666, 0);
	bool frozen = freeze(layout, hooks, error) && freeze(layout, config, error);
	note_config(layout, config);

	for (const char *next = git; *next; next++)
		buffer_format(&pattern, *next == '/' ? "%c" : "\\%c", *next);
	buffer_add_text(&pattern, "/" FURTHER_FILES);
	if (glob(buffer_text(&pattern), GLOB_BRACE | GLOB_NOSORT, NULL, &found) == 0)
		for (size_t i = 0; i < found.gl_pathc; i++)
			view_guard(view, VIEW_FROZEN, found.gl_pathv[i]);
	globfree(&found);
	freeze_all_submodules(layout, git);
	return frozen;
}

/* Returns the path of .git in each writable folder, and the project's git folder, then NULL. */
static const char **list_repositories(struct layout *layout)
{
	struct view *view = &layout->view;
	const char **list = ARENA_NEW(&view->arena, const char *, view->entries.count + 2);
	const struct view_entry *entry;
	size_t count = 0;

	TABLE_EACH (entry, &view->entries) {
		if (!view_entry_is_writable(entry))
			continue;
		bool is_git = strcmp(basename(entry->path), ".git") == 0;
		list[count++] = is_git ? entry->path : view_join(view, entry->path, ".git");
	}
	if (layout->git_folder && view_entry_is_writable(view_cover(view, layout->git_folder)))
		list[count++] = layout->git_folder;
	return list;
}

bool layout_protect_git(struct layout *layout, struct error *error)
{
	for (const char **git = list_repositories(layout); *git; git++) {
		mode_t type = type_of(*git);
		if (type &&
		    !(type == S_IFDIR ? freeze_folder(layout, *git, error) : freeze(layout, *git, error)))
			return false;
	}
	return true;
}

/*
 * A `commondir` file redirects git to other hooks and configuration. It cannot be created in
 * advance and frozen, because no content is harmless, so this removes one that has appeared.
 */
void layout_clean_git(struct layout *layout)
{
	struct view *view = &layout->view;

	for (const char **git = list_repositories(layout); *git; git++) {
		const char *path = view_join(view, *git, "commondir");
		if (!table_get(&view->entries, slice_of(view_join(view, *git, "config"))) ||
		    !view_entry_is_writable(view_cover(view, path)) || !type_of(path))
			continue;
		if (remove(path) == 0)
			notice("removed %s, by which the sandbox could have made your git run its code", path);
		else
			notice("remove %s before you use git there: the sandbox wrote it", path);
	}
}
