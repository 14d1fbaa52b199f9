/* Follows the hash chain through one log, and tells what happened where it breaks. */
#pragma once

#include "daemon/audit/chain.h"
#include "daemon/audit/read/lines.h"
#include "daemon/audit/verify/job.h"

struct walk {
	struct audit_lines lines;
	struct audit_chain chain; /* has come to the last line that fitted */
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

/* Reads the next line. After WALK_BREAKS only walk_explain() is of use. */
MUST_USE enum walk_step walk_next(struct walk *walk, struct slice *line);

/*
 * What was done to the line after the last that fitted, judged by the rest of the file and by
 * `sealed`, the newest position that is vouched for. It adds a sentence to `message`.
 */
MUST_USE enum verify_kind walk_explain(struct walk *walk, const struct audit_position *sealed,
                                       struct buffer *message);
