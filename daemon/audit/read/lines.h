/*
 * Reads a file line by line. No descriptor stays open between reads, so any number of files can be
 * read at once.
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
 * Gives the next line without its line feed, valid until the next call. A line that is too long to
 * be a record is given as empty. Returns false at the limit, at an incomplete last line, and after
 * a failure.
 */
MUST_USE bool audit_lines_next(struct audit_lines *lines, struct slice *line);

/* Frees the memory. The cursor keeps its place and can be used again. */
void audit_lines_release(struct audit_lines *lines);
