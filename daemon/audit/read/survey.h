/* What can be learned of an audit file without reading it through. */
#pragma once

#include "base/error.h"
#include "daemon/audit/read/entry.h"
#include "daemon/audit/read/series.h"

enum audit_survey {
	AUDIT_SURVEY_USABLE,
	AUDIT_SURVEY_OLD,     /* all its records are, and will be, from before `since` */
	AUDIT_SURVEY_UNREADY, /* it has no whole line yet, or is gone */
	AUDIT_SURVEY_FAILED,
};

/*
 * Looks at the log at `part->path`. For a usable one it fills the rest of `part`, so that reading
 * leaves out what was written before the wall time `since`, and `header`, which is zero if that
 * line is damaged. Without `follow`, an old file is not even opened.
 */
MUST_USE enum audit_survey audit_survey(struct audit_part *part, int64_t since, bool follow,
                                        struct audit_entry *header, struct error *error);

/* The wall time of the first call to be read in a surveyed part, or 0. */
int64_t audit_survey_first_call(const struct audit_part *part);
