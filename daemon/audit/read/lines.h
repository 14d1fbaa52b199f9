/*
 * A cursor over the whole lines of a file. It holds no descriptor between reads, so that any
 * number of files can be read side by side.
 */
#pragma once

#include "base/buffer.h"

struct audit_lines {
	const char *path;  /* borrowed */
	uint64_t offset;   /* of the next line; may be set to the start of any line */
	uint64_t limit;    /* nothing from here on is read */
	int failure;       /* the errno of a read that failed */
	size_t chunk_size; /* how much to read at once; may be set */
	struct buffer held;
	uint64_t held_offset;
};

MUST_USE struct audit_lines audit_lines_of(const char *path, uint64_t limit);

/*
 * The next line without its end, valid until the next call. One too long to be a record comes out
 * empty. False at the limit, at a last line that is torn, and after a failure.
 */
MUST_USE bool audit_lines_next(struct audit_lines *lines, struct slice *line);

/* Frees the memory. The cursor keeps its place and can be used again. */
void audit_lines_release(struct audit_lines *lines);
