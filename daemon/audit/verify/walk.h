/* Follows the hash chain through one log, and tells what happened where it breaks. */
#pragma once

#include "daemon/audit/chain.h"
#include "daemon/audit/read/lines.h"
#include "daemon/audit/verify/job.h"

struct walk {
	struct audit_lines lines;
	struct audit_chain chain; /* includes the last line whose link was correct */
	struct buffer scratch;
};

enum walk_step {
	WALK_FITS,
	WALK_BREAKS,
	WALK_ENDS,
};

/* Borrows `path`. */
MUST_USE struct walk walk_start(const char *path, uint64_t size);
void walk_release(struct walk *walk);

/* Reads and checks the next line. After WALK_BREAKS, call only walk_explain(). */
MUST_USE enum walk_step walk_next(struct walk *walk, struct slice *line);

/*
 * Works out how the line at the break was tampered with, from the rest of the file and from
 * `sealed`, the position of the newest valid seal. Adds a sentence to `message`.
 */
MUST_USE enum verify_kind walk_explain(struct walk *walk, const struct audit_position *sealed,
                                       struct buffer *message);
