#include "daemon/cli/commands/run/run_decider.h"

#include "base/os/file.h"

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

static bool check_file(const struct view *view, struct slice path, struct error *error)
{
	return !can_write(view, path) ||
	       error_set(error,
	                 "the decider uses %.*s, which the sandbox can write; keep it outside the "
	                 "project and the --rw paths",
	                 SLICE_ARGS(path));
}

static bool check_program(const struct view *view, const char *path, struct error *error)
{
	SCOPED(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char start[SHEBANG_MAX + 1] = "";

	if (!check_file(view, slice_of(path), error))
		return false;
	if (fd < 0 || read(fd, start, SHEBANG_MAX) < 2 || strncmp(start, "#!", 2) != 0)
		return true;

	const char *interpreter = start + 2 + strspn(start + 2, " \t");
	return check_file(view, slice_make(interpreter, strcspn(interpreter, " \t\n")), error);
}

/* The daemon's PATH has no folder that the sandbox can write, but a link in one can lead out. */
static bool check_named_program(const struct view *view, const char *name, struct error *error)
{
	SCOPED(arena_release) struct arena arena = {0};

	for (struct slice rest = slice_of(getenv("PATH")), folder; rest.length;) {
		slice_cut(&rest, ':', &folder);

		const char *path = arena_format(&arena, "%.*s/%s", SLICE_ARGS(folder), name);
		if (slice_starts_with(folder, SLICE("/")) && !can_write(view, folder) &&
		    !check_program(view, path, error))
			return false;
	}
	return true;
}

bool run_decider_check(const struct view *view, struct word_list command, struct error *error)
{
	if (command.count == 0)
		return true;
	for (size_t i = 1; i < command.count; i++)
		if (*command.words[i] == '/' && !check_file(view, slice_of(command.words[i]), error))
			return false;
	return *command.words[0] == '/' ? check_program(view, command.words[0], error)
	                                : check_named_program(view, command.words[0], error);
}
