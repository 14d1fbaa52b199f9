/*
 * Sums calls up one at a time, and notes what a reviewer should look at. Every table has a cap, so
 * its memory stays under 50 MB whatever a sandbox sends, and one sandbox cannot crowd out another.
 */
#pragma once

#include "base/os/clock.h"
#include "daemon/audit/read/entry.h"
#include "daemon/audit/review/report/report.h"

struct tally;

/* A host is new if the first call to reach it comes at this wall time or later. */
MUST_USE struct tally *tally_new(int64_t new_since);
void tally_free(struct tally *tally);
DEFINE_RELEASE(tally_release, struct tally, tally_free)

/* Give each call once, roughly oldest first. It keeps nothing of `call`, and skips `admin`. */
void tally_add(struct tally *tally, const struct audit_entry *call);

/* For a call from before the report: its host is not new, and nothing is counted. */
void tally_remember(struct tally *tally, const struct audit_entry *call);

/* From when to give it such calls, for a report that begins at `since`. */
static inline int64_t tally_look_back(int64_t since)
{
	return since > 30 * DAY ? since - 30 * DAY : 0;
}

/* Fills a zero report. More calls can be added afterwards. */
void tally_report(struct tally *tally, struct report *report);

/* As tally_report() and report_write_json(). */
void tally_write_json(struct buffer *out, struct tally *tally, size_t most);
