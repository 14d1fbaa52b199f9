#include "daemon/cli/commands/run/run_decider.h"

#include "base/os/file.h"
#include "daemon/state/writable_paths.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	SHEBANG_MAX = 256 /* as much as Linux reads */
};

static bool is_covered_by_writable(const struct view *view, const char *path)
{
	const struct view_entry *cover = view_cover(view, path);

	return view_entry_shows_host(cover) && view_entry_is_writable(cover);
}

/* Also true if the sandbox can replace a link on the way. The decider starts in /. */
static bool can_write(const struct view *view, struct slice path)
{
	SCOPED(view_release) struct view crossed = {0};
	const char *absolute = arena_format(&crossed.arena, "/%.*s", SLICE_ARGS(path));
	struct resolved_path resolved = view_resolve(&crossed, absolute);
	const struct view_entry *link;

	TABLE_EACH (link, &crossed.entries)
		if (is_covered_by_writable(view, link->path))
			return true;
	return resolved.path && is_covered_by_writable(view, resolved.path);
}

/* Returns a folder or file on the way to `path` that some run has been able to write, or NULL. */
static const char *find_once_writable(const char *state, struct slice path, struct view *crossed)
{
	struct arena *arena = &crossed->arena;
	const char *absolute = arena_format(arena, "/%.*s", SLICE_ARGS(path)), *found;
	const struct view_entry *link;

	if (access(absolute, F_OK) != 0)
		return NULL;

	struct resolved_path resolved = view_resolve(crossed, absolute);
	TABLE_EACH (link, &crossed->entries)
		if ((found = writable_paths_find(state, link->path, arena)))
			return found;
	return resolved.path ? writable_paths_find(state, resolved.path, arena) : NULL;
}

static bool check_file(const struct view *view, const char *state, struct slice path,
                       struct error *error)
{
	if (can_write(view, path))
		return error_set(error,
		                 "the decider uses %.*s, which the sandbox can write; keep it outside the "
		                 "project and the --rw paths",
		                 SLICE_ARGS(path));

	SCOPED(view_release) struct view crossed = {0};
	const char *writable = find_once_writable(state, path, &crossed);
	return !writable || error_set(error,
	                              "the decider uses %.*s, and an earlier run could write %s; read "
	                              "it, and move it to a folder that no run has written",
	                              SLICE_ARGS(path), writable);
}

static bool check_program(const struct view *view, const char *state, const char *path,
                          struct error *error)
{
	SCOPED(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char start[SHEBANG_MAX + 1] = "";

	if (!check_file(view, state, slice_of(path), error))
		return false;
	if (fd < 0 || read(fd, start, SHEBANG_MAX) < 2 || strncmp(start, "#!", 2) != 0)
		return true;

	const char *interpreter = start + 2 + strspn(start + 2, " \t");
	return check_file(view, state, slice_make(interpreter, strcspn(interpreter, " \t\n")), error);
}

/* The daemon's PATH has no folder that the sandbox can write, but a link in one can lead out. */
static bool check_named_program(const struct view *view, const char *state, const char *name,
                                struct error *error)
{
	SCOPED(arena_release) struct arena arena = {0};

	for (struct slice rest = slice_of(getenv("PATH")), folder; rest.length;) {
		slice_cut(&rest, ':', &folder);

		const char *path = arena_format(&arena, "%.*s/%s", SLICE_ARGS(folder), name);
		if (slice_starts_with(folder, SLICE("/")) && !can_write(view, folder) &&
		    !check_program(view, state, path, error))
			return false;
	}
	return true;
}

bool run_decider_check(const struct view *view, const char *state, struct word_list command,
                       struct error *error)
{
	if (command.count == 0)
		return true;
	for (size_t i = 1; i < command.count; i++)
		if (*command.words[i] == '/' && !check_file(view, state, slice_of(command.words[i]), error))
			return false;
	return *command.words[0] == '/' ? check_program(view, state, command.words[0], error)
	                                : check_named_program(view, state, command.words[0], error);
}
