#include "daemon/draft/host_git.h"

#include "base/os/launch.h"
#include "policy/find/machine.h"

#include <dirent.h>

enum {
	WORDS_MAX = 32,
	OUTPUT_MAX = 16 * 1024 * 1024,
};

bool host_git_run(const struct repository *repository, const char *const *words, int input,
                  struct buffer *output, struct error *error)
{
	const char *all[WORDS_MAX] = {
		repository->git,       "-C", repository->root, "-c", "core.hooksPath=/dev/null", "-c",
		"core.fsmonitor=false"};
	size_t count = 0;

	if (!repository->git)
		return error_set(error, "there is no git on PATH, outside the project");
	while (all[count])
		count++;
	for (size_t i = 0; words[i] && count + 1 < WORDS_MAX; i++)
		all[count++] = words[i];
	return launch_and_wait(all, input, output, error) == 0 ||
	       error_prefix(error, "git %s failed", words[0]);
}

const char *host_git_ask(const struct repository *repository, const char *const *words,
                         struct arena *arena)
{
	SCOPED(buffer_release) struct buffer output = buffer_growing(OUTPUT_MAX);
	struct error unused;

	if (!host_git_run(repository, words, -1, &output, &unused))
		return NULL;

	struct slice rest = buffer_slice(&output), line;
	slice_cut(&rest, '\n', &line);
	return arena_copy(arena, line).data;
}

/* The view serves as a set of paths. Resolving a path adds the links that it crosses. */
static const char *add_path(struct view *paths, const char *folder, const char *path)
{
	const char *home = machine_home();

	if (home && strncmp(path, "~/", 2) == 0)
		path = view_join(paths, home, path + 2);

	const char *real =
		view_resolve(paths, *path == '/' ? path : view_join(paths, folder, path)).path;
	if (real)
		view_add(paths, VIEW_FROZEN, real, NULL);
	return real;
}

static void add_hooks(struct view *paths, const char *parent, const char *path)
{
	const char *folder = add_path(paths, parent, path);
	DIR *hooks = folder ? opendir(folder) : NULL;

	for (const struct dirent *hook; hooks && (hook = readdir(hooks));)
		if (hook->d_name[0] != '.')
			add_path(paths, folder, hook->d_name);
	if (hooks)
		closedir(hooks);
}

/* `settings` has a pair for each setting: "file:PATH", and the key, a newline and the value. */
static void add_settings(struct view *paths, const char *root, struct slice settings)
{
	for (struct slice origin, value, key;
	     slice_cut(&settings, '\0', &origin) && slice_cut(&settings, '\0', &value);) {
		if (!slice_take_prefix(&origin, SLICE("file:")))
			continue;

		const char *file = *origin.data == '/' ? origin.data : view_join(paths, root, origin.data);
		add_path(paths, root, file);
		if (!slice_cut(&value, '\n', &key) || !value.length)
			continue;
		if (slice_equal(key, SLICE("core.hookspath")))
			add_hooks(paths, root, value.data);
		else if (slice_starts_with(key, SLICE("include")) && slice_ends_with(key, SLICE(".path")))
			add_path(paths, view_parent(paths, file), value.data);
	}
}

bool host_git_list_paths(const struct repository *repository, const char *root, struct arena *arena,
                         struct word_list *paths, struct error *error)
{
	SCOPED(buffer_release) struct buffer settings = buffer_growing(OUTPUT_MAX);
	SCOPED(view_release) struct view found = {0};
	const struct view_entry *entry;

	if (repository->git &&
	    !host_git_run(repository, GIT_WORDS("config", "--show-origin", "-z", "--list"), -1,
	                  &settings, error))
		return false;
	add_settings(&found, repository->root, buffer_slice(&settings));
	if (repository->common) {
		add_path(&found, root, repository->folder);
		add_path(&found, root, repository->common);
		add_hooks(&found, repository->common, "hooks");
	}
	*paths = (struct word_list){ARENA_NEW(arena, const char *, found.entries.count + 1), 0};
	TABLE_EACH (entry, &found.entries)
		if (view_is_within(entry->path, root) && strcmp(entry->path, root) != 0)
			paths->words[paths->count++] =
				arena_copy(arena, slice_of(entry->path + strlen(root) + 1)).data;
	return true;
}

/* Whether `path` is `folder` or lies below it, in any letter case. */
static bool is_within_caseless(const char *path, const char *folder)
{
	size_t length = strlen(folder);

	return strncasecmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
}

bool host_git_reads(struct word_list paths, const char *path, bool is_link)
{
	for (size_t i = 0; i < paths.count; i++)
		if (is_within_caseless(path, paths.words[i]) ||
		    (is_link && is_within_caseless(paths.words[i], path)))
			return true;
	return false;
}
