/* A series is the files that one writer wrote one after another. They are read as one file. */
#pragma once

#include "daemon/audit/read/lines.h"

struct audit_part {
	char *path;
	uint64_t header_size;
	uint64_t start, lines_before; /* where reading starts; earlier lines are too old */
	uint64_t size;                /* at the last refresh */
	bool finished;                /* `size` is final */
};

/* A callback that runs during reading, every few thousand lines. */
struct audit_progress_hook {
	void (*run)(struct audit_progress_hook *hook);
	unsigned lines;
};

/* A zeroed series is empty and ready for use. */
struct audit_series {
	struct audit_part *parts;
	size_t count;
	int failure;                      /* the errno of the first failure */
	const char *failed_path;          /* the file that failed */
	struct audit_progress_hook *hook; /* borrowed, or NULL */
};

/* Takes ownership of `part.path`. */
void audit_series_add(struct audit_series *series, struct audit_part part);

/* Updates the size of each file, and whether it is finished. */
void audit_series_refresh(struct audit_series *series);

/* Whether any file was unfinished at the last refresh. */
bool audit_series_is_growing(const struct audit_series *series);

void audit_series_release(struct audit_series *series);

/* Where a line starts. */
struct audit_place {
	size_t part;
	uint64_t offset, line; /* lines count from 1 */
	uint64_t passed;       /* the number of bytes before the line, in all parts */
};

/* Reads the lines of a series, up to the sizes that the last refresh found. */
struct audit_cursor {
	struct audit_series *series;
	struct audit_place place; /* of the next line */
	struct audit_lines lines;
};

/* Returns a cursor at the start of the series, which must have at least one part. */
MUST_USE struct audit_cursor audit_cursor_of(struct audit_series *series);

void audit_cursor_move(struct audit_cursor *cursor, struct audit_place place);

/* Like audit_lines_next(), and also gives the line's place. A deleted file is skipped. */
MUST_USE bool audit_cursor_next(struct audit_cursor *cursor, struct slice *line,
                                struct audit_place *place);
