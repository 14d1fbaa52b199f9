/* The files that one writer wrote one after another, which read as one. */
#pragma once

#include "daemon/audit/read/lines.h"

struct audit_part {
	char *path;
	uint64_t header_size;
	uint64_t start, lines_before; /* where reading starts: what lies before that is too old */
	uint64_t size;                /* at the last look */
	bool finished;                /* `size` is final */
};

/* Beats every few thousand lines that are read, in the midst of the reading. */
struct audit_pulse {
	void (*beat)(struct audit_pulse *pulse);
	unsigned lines;
};

/* The zero series is empty and ready. */
struct audit_series {
	struct audit_part *parts;
	size_t count;
	int failure;               /* the errno of the first look or read that failed */
	const char *failed_path;   /* and where */
	struct audit_pulse *pulse; /* borrowed, or NULL */
};

/* Takes over `part.path`. */
void audit_series_add(struct audit_series *series, struct audit_part part);

/* Looks how long the files are now, and which are finished. */
void audit_series_take_stock(struct audit_series *series);

/* Whether it could still grow at the last look. */
bool audit_series_is_growing(const struct audit_series *series);

void audit_series_release(struct audit_series *series);

/* Where a line starts. */
struct audit_place {
	size_t part;
	uint64_t offset, line; /* lines count from 1 */
	uint64_t passed;       /* the bytes before it in all parts */
};

/* Reads the lines of a series, up to the last look. */
struct audit_cursor {
	struct audit_series *series;
	struct audit_place place; /* of the next line */
	struct audit_lines lines;
};

/* At the start of a series that has a part. */
MUST_USE struct audit_cursor audit_cursor_of(struct audit_series *series);

void audit_cursor_move(struct audit_cursor *cursor, struct audit_place place);

/* As audit_lines_next(), and says where the line is. A file that was deleted is passed over. */
MUST_USE bool audit_cursor_next(struct audit_cursor *cursor, struct slice *line,
                                struct audit_place *place);
