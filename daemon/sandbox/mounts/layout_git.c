/* Protects a repository's hooks and configuration, whose commands the host's git would run. */
#include "daemon/sandbox/mounts/layout.h"

#include "base/os/file.h"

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

static bool freeze(struct view *view, const char *path, struct error *error)
{
	if (type_of(path) != S_IFLNK) {
		view_guard(view, VIEW_FROZEN, path);
		return true;
	}

	struct resolved_path resolved = view_resolve(view, path);
	const struct view_entry *target = table_get(&view->entries, slice_of(resolved.path));
	return (target && target->kind == VIEW_NAMED_WRITE) ||
	       error_set(error,
	                 "%s is a link, which the sandbox could replace with code that your git would "
	                 "run: put the real thing there, or accept that with --rw %s",
	                 path, path);
}

/* A submodule's name may have any number of slashes, and it may have submodules itself. */
static void freeze_submodules(struct view *view, const char *git)
{
	FTS *walk = fts_open((char *[]){(char *)view_join(view, git, "modules"), NULL},
	                     FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);

	for (FTSENT *entry; walk && (entry = fts_read(walk));) {
		if (entry->fts_info != FTS_D)
			continue;

		const char *config = view_join(view, entry->fts_path, "config");
		if (type_of(config) == S_IFREG) {
			view_guard(view, VIEW_FROZEN, config);
			view_guard(view, VIEW_FROZEN, view_join(view, entry->fts_path, "hooks"));
		} else if (slice_is_listed(slice_of(entry->fts_name), "objects refs logs lfs")) {
			fts_set(walk, entry, FTS_SKIP);
		}
	}
	if (walk)
		fts_close(walk);
}

/*
 * Creates the hooks and the configuration if they are missing, since a mount needs an existing
 * target. If we cannot create them, neither can the sandbox.
 */
static bool freeze_folder(struct view *view, const char *git, struct error *error)
{
	const char *hooks = view_join(view, git, "hooks"), *config = view_join(view, git, "config");
	SCOPED(buffer_release) struct buffer pattern = buffer_growing(SIZE_MAX);
	glob_t found;

	mkdir(hooks, 0777);
	mknod(config, S_IFREG | 0666, 0);
	bool frozen = freeze(view, hooks, error) && freeze(view, config, error);

	for (const char *next = git; *next; next++)
		buffer_format(&pattern, *next == '/' ? "%c" : "\\%c", *next);
	buffer_add_text(&pattern, "/" FURTHER_FILES);
	if (glob(buffer_text(&pattern), GLOB_BRACE | GLOB_NOSORT, NULL, &found) == 0)
		for (size_t i = 0; i < found.gl_pathc; i++)
			view_guard(view, VIEW_FROZEN, found.gl_pathv[i]);
	globfree(&found);
	freeze_submodules(view, git);
	return frozen;
}

/* Returns the path of .git in each writable folder of the view, followed by NULL. */
static const char **list_repositories(struct view *view)
{
	const char **list = ARENA_NEW(&view->arena, const char *, view->entries.count + 1);
	const struct view_entry *entry;
	size_t count = 0;

	TABLE_EACH (entry, &view->entries) {
		if (!view_entry_is_writable(entry))
			continue;
		bool is_git = strcmp(basename(entry->path), ".git") == 0;
		list[count++] = is_git ? entry->path : view_join(view, entry->path, ".git");
	}
	return list;
}

bool layout_protect_git(struct layout *layout, struct error *error)
{
	struct view *view = &layout->view;

	for (const char **git = list_repositories(view); *git; git++) {
		mode_t type = type_of(*git);
		if (type &&
		    !(type == S_IFDIR ? freeze_folder(view, *git, error) : freeze(view, *git, error)))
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

	for (const char **git = list_repositories(view); *git; git++) {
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
