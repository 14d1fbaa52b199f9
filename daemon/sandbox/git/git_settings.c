#include "daemon/sandbox/git/git_settings.h"

#include "base/os/file.h"
#include "daemon/sandbox/git/git_config.h"

#include "base/os/tree.h"
#include "daemon/sandbox/git/forge.h"
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define SETTINGS_FOLDER LAYOUT_GIT "/"
#define IGNORE_COPY SETTINGS_FOLDER "ignore"
#define HOME_FOLDER LAYOUT_HOME "/.config/git"
#define HOME_IGNORE HOME_FOLDER "/ignore"
#define VARIABLE "GIT_CONFIG_SYSTEM"

static const char *const identity[] = {"user.name",    "user.email",     "author.name",
                                       "author.email", "committer.name", "committer.email"};

static void add_personal(struct buffer *out, struct word_list user, struct arena *arena)
{
	for (size_t i = 0; i < COUNT_OF(identity); i++)
		if (git_config_get(user, identity[i]))
			git_config_write(out, slice_of(identity[i]), git_config_get(user, identity[i]));
	for (const struct forge *forge = forges; forge->ssh; forge++) {
		struct slice key = slice_of(arena_format(arena, "url.https://%s/.insteadOf", forge->https));

		git_config_write(out, key, arena_format(arena, "git@%s:", forge->ssh));
		git_config_write(out, key, arena_format(arena, "git@%s:/", forge->ssh));
		git_config_write(out, key, arena_format(arena, "ssh://git@%s/", forge->ssh));
		git_config_write(out, key,
		                 arena_format(arena, "ssh://git@%s:%s/", forge->ssh, forge->port));
	}
}

static const char *locate_ignore_file(struct layout *layout, const char *root, const char *named)
{
	struct view *view = &layout->view;
	const char *base = getenv("XDG_CONFIG_HOME");

	if (!named && base && base[0] == '/')
		return view_join(view, base, "git/ignore");
	if (!named)
		return view_join(view, layout->user_home, ".config/git/ignore");
	if (slice_starts_with(slice_of(named), SLICE("~/")))
		return view_join(view, layout->user_home, named + 2);
	return named[0] == '/' ? named : view_join(view, root, named);
}

/* A link that a sandbox could have written must not show it a file that it cannot see anyway. */
static void read_ignore_file(struct view *view, const char *path, struct buffer *out)
{
	struct resolved_path resolved = view_resolve(view, path);
	struct error error;

	if (!resolved.exists)
		return;
	if (resolved.via_writable_link && !view_entry_shows_host(view_cover(view, resolved.path)))
		notice("git will not ignore what %s lists: the sandbox can redirect that path", path);
	else if (!file_read(resolved.path, out, &error) && errno != EINVAL)
		notice("git will not ignore what your global ignore file lists: %s", error.text);
}

/* Returns a pattern that matches only `path`, in ignore files, attribute files and includeIf. */
static const char *pattern_of(const char *path, struct arena *arena)
{
	SCOPED(buffer_release) struct buffer pattern = buffer_growing(SIZE_MAX / 2);

	for (; *path; path++) {
		if (strchr(" \t\r\n", *path))
			buffer_add_text(&pattern, "[[:space:]]");
		else
			buffer_format(&pattern, strchr("*?[\\", *path) ? "\\%c" : "%c", *path);
	}
	return arena_copy(arena, buffer_slice(&pattern)).data;
}

static void add_file(struct view *view, struct buffer *settings, const char *key, const char *name,
                     struct buffer *text)
{
	const char *path = arena_format(&view->arena, SETTINGS_FOLDER "%s", name);

	view_add(view, VIEW_TEXT, path, buffer_text(text));
	git_config_write(settings, slice_of(key), path);
}

/*
 * Only info/attributes outranks the project's .gitattributes, which may give a file another filter.
 * It is created if it is missing, since a mount needs a target. A link there is not followed.
 */
static void override_attributes(struct view *view, const char *git, struct slice attributes)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(GIT_CONFIG_MAX);
	const char *path = view_join(view, git, "info/attributes");
	SCOPED(fd_close) int folder = open(git, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (!view_entry_is_writable(view_cover(view, path)))
		return;
	mkdirat(folder, "info", 0777);

	SCOPED(fd_close) int info = tree_open(folder, "info", O_PATH | O_DIRECTORY);
	mknodat(info, "attributes", S_IFREG | 0666, 0);

	SCOPED(fd_close) int file = tree_open(info, "attributes", O_RDONLY | O_NONBLOCK);
	if (file < 0 || !file_read_all(file, &text))
		return;
	view_add(view, VIEW_TEXT, SETTINGS_FOLDER "info-attributes",
	         arena_format(&view->arena, "%s\n%.*s", buffer_text(&text), SLICE_ARGS(attributes)));
	view_guard(view, VIEW_FROZEN, path); /* for the pins */
	view_add(view, VIEW_REPLACED, path, SETTINGS_FOLDER "info-attributes");
}

/*
 * git ignores such a file if it is untracked. If it is tracked, a filter gives git the version that
 * the index already has. For a file that is added by force, the filter fails, and so does git.
 */
static void exclude_covered_files(struct view *view, const struct repository *repository,
                                  struct slice global_ignore, struct buffer *out)
{
	SCOPED(buffer_release) struct buffer ignore = buffer_growing(SIZE_MAX / 2);
	SCOPED(buffer_release) struct buffer attributes = buffer_growing(SIZE_MAX / 2);
	SCOPED(buffer_release) struct buffer settings = buffer_growing(SIZE_MAX / 2);
	struct arena *arena = &view->arena;

	buffer_format(&ignore, "%.*s\n", SLICE_ARGS(global_ignore));
	for (const struct view_entry **entry = repository_list_covered(repository, view); *entry;
	     entry++) {
		const char *pattern = pattern_of((*entry)->path + strlen(repository->root), arena);

		buffer_format(&ignore, "%s\n", pattern);
		buffer_format(&attributes, "%s filter=keymoat\n", pattern);
	}
	if (!buffer_length(&attributes) || !repository->folder)
		return;
	if (repository->common)
		override_attributes(view, repository->common, buffer_slice(&attributes));
	add_file(view, &settings, "core.excludesFile", "project-ignore", &ignore);
	add_file(view, &settings, "core.attributesFile", "project-attributes", &attributes);
	git_config_write(&settings, SLICE("filter.keymoat.clean"), "git cat-file blob :0:%f");
	git_config_write(&settings, SLICE("filter.keymoat.smudge"), "cat");
	git_config_write(&settings, SLICE("filter.keymoat.required"), "true");
	add_file(view, out,
	         arena_format(arena, "includeIf.gitdir:%s.path", pattern_of(repository->folder, arena)),
	         "project-config", &settings);
}

static void note_path(struct view *view, struct word_list *paths, const char *folder,
                      const char *path)
{
	if (path && folder)
		paths->words[paths->count++] = path[0] == '/' ? path : view_join(view, folder, path);
}

static void note_named_paths(struct view *view, struct repository *repository,
                             const struct git_scopes *scopes)
{
	struct word_list *paths = &repository->named_paths, own = scopes->repository;

	*paths = (struct word_list){ARENA_NEW(&view->arena, const char *, own.count + 3), 0};
	note_path(view, paths, repository->root, git_config_get(scopes->user, "core.hookspath"));
	note_path(view, paths, repository->root, git_config_get(own, "core.hookspath"));
	for (size_t i = 0; i < own.count; i++)
		note_path(view, paths, repository->common, git_config_get_include(own.words[i]));
}

void git_settings_add(struct layout *layout, struct repository *repository, bool personal,
                      struct buffer *environment)
{
	SCOPED(buffer_release) struct buffer settings = buffer_growing(SIZE_MAX / 2);
	SCOPED(buffer_release) struct buffer ignore = buffer_growing(GIT_CONFIG_MAX);
	struct view *view = &layout->view;
	struct git_scopes scopes = {0};

	/* git also fails if only the repository is damaged. */
	if (repository->git && !git_config_read(repository->git, layout->work, &view->arena, &scopes) &&
	    !git_config_read(repository->git, "/", &view->arena, &scopes))
		notice("cannot read your git settings: `git config --list --show-scope` fails");
	read_ignore_file(view,
	                 locate_ignore_file(layout, repository->root,
	                                    git_config_get(scopes.user, "core.excludesfile")),
	                 &ignore);
	if (buffer_length(&ignore))
		add_file(view, &settings, "core.excludesFile", "ignore", &ignore);
	exclude_covered_files(view, repository, buffer_slice(&ignore), &settings);
	note_named_paths(view, repository, &scopes);
	if (personal)
		add_personal(&settings, scopes.user, &view->arena);
	if (buffer_length(&settings))
		layout_extend_named_file(layout, VARIABLE, "[include]\n\tpath = /etc/gitconfig\n",
		                         buffer_text(&settings), environment);
}

void git_settings_link_ignore_file(void)
{
	char target[sizeof IGNORE_COPY + 1] = "";
	bool is_linked =
		readlink(HOME_IGNORE, target, sizeof target - 1) > 0 && strcmp(target, IGNORE_COPY) == 0;
	bool has_copy = access(IGNORE_COPY, F_OK) == 0;
	struct error error;

	if (is_linked && !has_copy)
		unlink(HOME_IGNORE);
	if (is_linked || !has_copy)
		return;
	(void)!rename(HOME_IGNORE, HOME_IGNORE ".old");
	if (!file_make_folders(HOME_FOLDER, 0700, &error) || symlink(IGNORE_COPY, HOME_IGNORE) != 0)
		notice("git may not ignore what your global ignore file lists: cannot make " HOME_IGNORE
		       ": %s",
		       strerror(errno));
}
