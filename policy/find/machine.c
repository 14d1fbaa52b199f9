#include "policy/find/machine.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "base/text/text.h"
#include "policy/file/input.h"
#include "policy/services/mirror.h"

#include <dirent.h>
#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

const char *machine_home(void)
{
	const char *home = getenv("HOME");

	if (!home || home[0] != '/') {
		const struct passwd *user = getpwuid(geteuid());
		home = user ? user->pw_dir : "";
	}
	return home[0] == '/' ? home : NULL;
}

/* Whether `path` is `folder` or lies below it. */
static bool starts_at(const char *path, const char *folder)
{
	struct slice rest = slice_of(path);

	return slice_take_prefix(&rest, slice_of(folder)) && (rest.length == 0 || rest.data[0] == '/');
}

const char *machine_climb(const char *folder, const char *home, struct arena *arena)
{
	const char *above =
		arena_copy(arena, slice_make(folder, (size_t)(strrchr(folder, '/') - folder))).data;
	struct stat status;

	return stat(above, &status) < 0 || status.st_uid != geteuid() || status.st_mode & S_IWOTH ||
	               (home && starts_at(home, above))
	           ? NULL
	           : above;
}

const char *machine_find_repository(const char *work, struct arena *arena)
{
	SCOPED(memory_release) char *home = machine_home() ? realpath(machine_home(), NULL) : NULL;
	const char *root = work;
	struct stat status;

	while (root && lstat(arena_format(arena, "%s/.git", root), &status) < 0)
		root = machine_climb(root, home, arena);
	return root;
}

/* The nearest repository would not do, since a sandbox can create one in a subfolder. */
const char *machine_find_project(struct arena *arena)
{
	SCOPED(memory_release) char *home = machine_home() ? realpath(machine_home(), NULL) : NULL;
	SCOPED(memory_release) char *work = getcwd(NULL, 0);
	struct stat status;

	if (!work || !work[1] || (home && starts_at(home, work)))
		return NULL;

	const char *top = arena_copy(arena, slice_of(work)).data;
	for (const char *above = top; (above = machine_climb(above, home, arena));)
		if (lstat(arena_format(arena, "%s/.git", above), &status) == 0)
			top = above;
	return top;
}

bool machine_is_in_working_folder(const char *path)
{
	SCOPED(memory_release) char *real = realpath(path, NULL);
	SCOPED(memory_release) char *work = getcwd(NULL, 0);

	return real && work && starts_at(real, work) && machine_is_in_project(real);
}

bool machine_is_in_project(const char *path)
{
	SCOPED(arena_release) struct arena arena = {0};
	SCOPED(memory_release) char *real = path ? realpath(path, NULL) : NULL;
	const char *project = real ? machine_find_project(&arena) : NULL;

	return project && starts_at(real, project);
}

const char *machine_find_program(const char *name, struct arena *arena)
{
	for (struct slice rest = slice_of(getenv("PATH")), folder; rest.length;) {
		slice_cut(&rest, ':', &folder);

		const char *place = arena_copy(arena, folder).data;
		const char *path = arena_format(arena, "%s/%s", place, name);
		if (place[0] == '/' && !strstr(place, "/node_modules/.bin") && access(path, F_OK) == 0 &&
		    !machine_is_in_project(place))
			return path;
	}
	return NULL;
}

const char *machine_find_installation(const char *program, struct arena *arena)
{
	const char *path = machine_find_program(program, arena);
	SCOPED(memory_release) char *real = path ? realpath(path, NULL) : NULL;

	if (!real)
		return NULL;
	for (int i = 0; i < 2 && strchr(real, '/'); i++)
		*strrchr(real, '/') = '\0';
	return arena_copy(arena, slice_of(real)).data;
}

bool machine_read(const char *path, struct arena *arena, struct slice *text, struct error *error)
{
	SCOPED(buffer_release) struct buffer bytes = buffer_growing(POLICY_FILE_MAX);
	SCOPED(buffer_release) struct buffer decoded = buffer_growing(POLICY_FILE_MAX);

	*text = SLICE("");
	bytes.sensitive = decoded.sensitive = true;
	/* /dev/null is the usual way to tell npm or apt that there is no such file. */
	if (strcmp(path, "/dev/null") == 0)
		return true;
	if (!file_read(path, &bytes, error))
		return errno == ENOENT || errno == ENOTDIR;
	if (!text_decode(&decoded, buffer_slice(&bytes)))
		return error_set(error, "%s is not text in UTF-8 or UTF-16", path);
	*text = arena_copy(arena, buffer_slice(&decoded));
	return true;
}

struct slice machine_take_line(struct slice *text)
{
	struct slice line;

	slice_cut(text, '\n', &line);
	if (slice_ends_with(line, SLICE("\r")))
		line.length--;
	return slice_trim(line);
}

static int is_shown(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

const char **machine_list(const char *folder, struct arena *arena)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, is_shown, alphasort);

	if (count < 0)
		return NULL;

	const char **paths = ARENA_NEW(arena, const char *, (size_t)count + 1);
	for (int i = 0; i < count; i++) {
		paths[i] = arena_format(arena, "%s/%s", folder, entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return paths;
}

const char *machine_clean_url(struct slice url, struct arena *arena)
{
	struct slice scheme = slice_head(url, slice_find(url, SLICE("://")) + strlen("://"));
	struct slice rest = slice_skip(url, scheme.length), credential;
	struct mirror mirror;

	while (slice_find(rest, SLICE("@")) < slice_find(rest, SLICE("/")))
		slice_cut(&rest, '@', &credential);
	url = slice_of(arena_format(arena, "%.*s%.*s", SLICE_ARGS(scheme), SLICE_ARGS(rest)));
	return mirror_parse(url, arena, &mirror) ? mirror.url : NULL;
}
