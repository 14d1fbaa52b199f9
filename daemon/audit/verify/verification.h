/* The state and helpers that the steps of verifying an audit folder share. */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "daemon/audit/dropped.h"
#include "daemon/audit/verify/job.h"

struct verification {
	const struct verify_job *job;
	struct verify_totals totals;
	uint64_t bytes_done, bytes_total;
	struct audit_dropped dropped;
	struct arena arena;
	struct table missing;  /* the names that were already reported as missing */
	struct table unclosed; /* the names of finished files with no last seal */
};

void verification_report(struct verification *verification, enum verify_kind kind, const char *name,
                         const char *ending, uint64_t line, const char *format, ...) PRINTF(6, 7);

/* Whether this is a regular file in the folder. `size` may be NULL. */
bool verification_finds(const struct verification *verification, const char *name,
                        const char *ending, uint64_t *size);

/* Reports a missing log, unless retention deleted it. `named_by` is the file that refers to it. */
void verification_expect(struct verification *verification, struct slice name,
                         const char *named_by);

/*
 * Whether retention deleted this file. Ask only after finding the file missing, because retention
 * writes its note before it deletes.
 */
bool verification_was_dropped(struct verification *verification, const char *name);
