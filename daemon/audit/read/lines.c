#include "daemon/audit/read/lines.h"

#include "base/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
	CHUNK_SIZE_LEAST = 4096,
	CHUNK_SIZE_MAX = 128 * 1024,
	LINE_LENGTH_MAX = 4 * 1024 * 1024,
};

struct audit_lines audit_lines_of(const char *path, uint64_t limit)
{
	return (struct audit_lines){.path = path, .limit = limit, .held = buffer_growing(SIZE_MAX)};
}

/* Drops the buffered bytes before `from`, and reads another chunk. */
static bool read_more(struct audit_lines *lines, uint64_t from)
{
	buffer_consume(&lines->held, from < lines->held_offset ? SIZE_MAX : from - lines->held_offset);
	lines->held_offset = from;

	uint64_t end = from + buffer_length(&lines->held);
	if (end >= lines->limit)
		return false;

	SCOPED(fd_close) int fd = open(lines->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	size_t chunk = lines->chunk_size > CHUNK_SIZE_LEAST ? lines->chunk_size : CHUNK_SIZE_LEAST;
	size_t wanted = size_min(size_min(chunk, CHUNK_SIZE_MAX), lines->limit - end);
	char *room = buffer_reserve(&lines->held, wanted);
	ssize_t count = fd < 0 ? -1 : TEMP_FAILURE_RETRY(pread(fd, room, wanted, (off_t)end));

	/* A file that was deleted in the meantime is treated as ending here. */
	if (count < 0 && errno != ENOENT)
		lines->failure = errno;
	if (count > 0)
		buffer_commit(&lines->held, (size_t)count);
	return count > 0;
}

static inline struct slice held_from(const struct audit_lines *lines, uint64_t from)
{
	return slice_skip(buffer_slice(&lines->held),
	                  from < lines->held_offset ? SIZE_MAX : from - lines->held_offset);
}

static __attribute__((noinline)) bool read_to_line_end(struct audit_lines *lines,
                                                       struct slice *line)
{
	uint64_t end = lines->offset;

	for (;;) {
		struct slice rest = held_from(lines, end), part;
		bool found = slice_cut(&rest, '\n', &part);

		end += part.length;

		bool too_long = end - lines->offset > LINE_LENGTH_MAX;
		if (found) {
			*line = slice_head(held_from(lines, lines->offset), too_long ? 0 : end - lines->offset);
			lines->offset = end + 1;
			return true;
		}
		if (!read_more(lines, too_long ? end : lines->offset))
			return false;
	}
}

bool audit_lines_next(struct audit_lines *lines, struct slice *line)
{
	struct slice held = slice_head(held_from(lines, lines->offset), LINE_LENGTH_MAX);
	const char *end = held.length ? memchr(held.data, '\n', held.length) : NULL;

	if (!end)
		return read_to_line_end(lines, line);
	*line = slice_make(held.data, (size_t)(end - held.data));
	lines->offset += line->length + 1;
	return true;
}

void audit_lines_release(struct audit_lines *lines)
{
	buffer_release(&lines->held);
}
