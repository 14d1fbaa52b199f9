#include "daemon/audit/read/series.h"

#include "base/memory.h"
#include "base/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>

enum {
	LINES_PER_PROGRESS = 16384
};

void audit_series_add(struct audit_series *series, struct audit_part part)
{
	series->parts = memory_resize(series->parts, series->count + 1, sizeof part);
	series->parts[series->count++] = part;
}

static void note_failure(struct audit_series *series, const struct audit_part *part, int failure)
{
	if (series->failure)
		return;
	series->failure = failure;
	series->failed_path = part->path;
}

/* The lock is tested first: once it is free, the size is final. */
static void look_at(struct audit_series *series, struct audit_part *part, bool superseded)
{
	SCOPED(fd_close) int fd = open(part->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;

	part->finished = fd < 0 || superseded || flock(fd, LOCK_SH | LOCK_NB) == 0;
	if (fd >= 0 && fstat(fd, &status) == 0)
		part->size = (uint64_t)status.st_size;
	else if (errno != ENOENT)
		note_failure(series, part, errno);
}

/* Goes from newest to oldest, because a file is finished once a later file has a record. */
void audit_series_refresh(struct audit_series *series)
{
	bool superseded = false;

	for (size_t i = series->count; i-- > 0;) {
		struct audit_part *part = &series->parts[i];

		if (!part->finished)
			look_at(series, part, superseded);
		superseded |= part->size > part->header_size;
	}
}

bool audit_series_is_growing(const struct audit_series *series)
{
	for (size_t i = series->count; i-- > 0;)
		if (!series->parts[i].finished)
			return true;
	return false;
}

void audit_series_release(struct audit_series *series)
{
	for (size_t i = 0; i < series->count; i++)
		free(series->parts[i].path);
	free(series->parts);
	*series = (struct audit_series){0};
}

static struct audit_place start_of(const struct audit_series *series, size_t index, uint64_t passed)
{
	const struct audit_part *part = &series->parts[index];

	return (struct audit_place){index, part->start, part->lines_before + 1, passed};
}

struct audit_cursor audit_cursor_of(struct audit_series *series)
{
	return (struct audit_cursor){series, start_of(series, 0, 0),
	                             audit_lines_of(series->parts[0].path, 0)};
}

void audit_cursor_move(struct audit_cursor *cursor, struct audit_place place)
{
	if (place.part != cursor->place.part)
		audit_lines_release(&cursor->lines);
	cursor->place = place;
}

bool audit_cursor_next(struct audit_cursor *cursor, struct slice *line, struct audit_place *place)
{
	struct audit_series *series = cursor->series;
	struct audit_lines *lines = &cursor->lines;

	for (;;) {
		const struct audit_part *part = &series->parts[cursor->place.part];

		lines->path = part->path;
		lines->limit = part->size;
		lines->offset = cursor->place.offset;
		if (audit_lines_next(lines, line))
			break;
		note_failure(series, part, lines->failure);
		if (series->failure || !part->finished || cursor->place.part + 1 == series->count)
			return false;
		audit_cursor_move(cursor, start_of(series, cursor->place.part + 1, cursor->place.passed));
	}
	*place = cursor->place;
	cursor->place.offset = lines->offset;
	cursor->place.passed += lines->offset - place->offset;
	cursor->place.line++;
	if (series->hook && ++series->hook->lines % LINES_PER_PROGRESS == 0)
		series->hook->run(series->hook);
	return true;
}
