/* What the parts of a verification share. */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "daemon/audit/dropped.h"
#include "daemon/audit/verify/verify.h"

struct inquiry {
	const struct verify_job *job;
	struct verify_totals totals;
	uint64_t bytes_done, bytes_total;
	struct audit_dropped dropped;
	struct arena arena;
	struct table missing;  /* the names that have been reported so */
	struct table unclosed; /* the names of finished files with no last seal */
};

void inquiry_report(struct inquiry *inquiry, enum verify_kind kind, const char *name,
                    const char *ending, uint64_t line, const char *format, ...) PRINTF(6, 7);

/* Whether this is a regular file in the folder. `size` may be NULL. */
bool inquiry_finds(const struct inquiry *inquiry, const char *name, const char *ending,
                   uint64_t *size);

/* Reports a log that is not there, unless it was dropped. `witness` names it. */
void inquiry_expect(struct inquiry *inquiry, struct slice name, const char *witness);

/* Whether retention has given this file up. Ask once it is gone: the note is written first. */
bool inquiry_was_dropped(struct inquiry *inquiry, const char *name);

/* Checks a log and its seals. */
MUST_USE bool pair_verify(struct inquiry *inquiry, const char *name, struct error *error);
