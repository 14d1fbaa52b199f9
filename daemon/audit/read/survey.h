/* Examines an audit file's header, size and seals, without reading all of its records. */
#pragma once

#include "base/error.h"
#include "daemon/audit/read/entry.h"
#include "daemon/audit/read/series.h"

enum audit_survey {
	AUDIT_SURVEY_USABLE,
	AUDIT_SURVEY_OLD,     /* it has no record from `since` on, and never will */
	AUDIT_SURVEY_UNREADY, /* it has no whole line yet, or is gone */
	AUDIT_SURVEY_FAILED,
};

/*
 * Examines the log at `part->path`. If the log is usable, this fills `header`, which stays zero if
 * that line is damaged, and the rest of `part`, so that reading skips what was written before the
 * wall time `since`. Without `follow`, an old file is not even opened.
 */
MUST_USE enum audit_survey audit_survey(struct audit_part *part, int64_t since, bool follow,
                                        struct audit_entry *header, struct error *error);

/* Returns the wall time of the first call that will be read from a surveyed part, or 0. */
int64_t audit_survey_first_call(const struct audit_part *part);
