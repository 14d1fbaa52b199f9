#include "daemon/sandbox/mounts/mountinfo.h"

#include "base/text/number.h"

static struct slice take_field(struct slice *line)
{
	struct slice field;

	slice_cut(line, ' ', &field);
	return field;
}

/* The kernel writes white space and backslashes as a backslash and three octal digits. */
static const char *unescape(struct slice field, struct arena *arena)
{
	char *path = ARENA_NEW(arena, char, field.length + 1), *end = path;

	for (size_t i = 0; i < field.length; i++) {
		unsigned byte = (unsigned char)field.data[i];

		if (byte == '\\' && field.length - i > 3) {
			byte = 0;
			for (int digit = 0; digit < 3; digit++)
				byte = byte * 8 + ((unsigned char)field.data[++i] & 7);
		}
		*end++ = (char)byte;
	}
	return path;
}

bool mountinfo_next(struct slice *rest, struct arena *arena, struct mount_line *mount)
{
	for (struct slice line; rest->length;) {
		slice_cut(rest, '\n', &line);
		if (!number_parse(take_field(&line), UINT64_MAX, &mount->id))
			continue;
		take_field(&line); /* the parent */
		take_field(&line); /* the device */
		mount->root = unescape(take_field(&line), arena);
		mount->path = unescape(take_field(&line), arena);
		line = slice_skip(line, slice_find(line, SLICE(" - ")) + strlen(" - "));
		mount->type = take_field(&line);
		take_field(&line); /* the source */
		mount->options = take_field(&line);
		if (mount->path[0] == '/' && mount->type.length)
			return true;
	}
	return false;
}
