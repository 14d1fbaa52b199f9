/*
 * Adds up calls one at a time, and notes what a reviewer should look at. Every table has a size
 * limit, so memory stays under 50 MB whatever a sandbox sends, and one sandbox cannot crowd out
 * another.
 */
#pragma once

#include "base/os/clock.h"
#include "daemon/audit/read/entry.h"
#include "daemon/audit/review/report/report.h"

struct aggregator;

/* A host is new if the first call to reach it comes at this wall time or later. */
MUST_USE struct aggregator *aggregator_new(int64_t new_since);
void aggregator_free(struct aggregator *aggregator);
DEFINE_RELEASE(aggregator_release, struct aggregator, aggregator_free)

/* Add each call once, roughly oldest first. `call` is not kept. `admin` records are skipped. */
void aggregator_add(struct aggregator *aggregator, const struct audit_entry *call);

/* Notes that the host of a call from before the report is not new. The call is not counted. */
void aggregator_remember(struct aggregator *aggregator, const struct audit_entry *call);

/* The time from which aggregator_remember() needs calls, for a report that begins at `since`. */
static inline int64_t aggregator_look_back(int64_t since)
{
	return since > 30 * DAY ? since - 30 * DAY : 0;
}

/* Fills a zeroed report. More calls can be added afterwards. */
void aggregator_report(struct aggregator *aggregator, struct report *report);

/* Calls aggregator_report() and then report_write_json(). */
void aggregator_write_json(struct buffer *out, struct aggregator *aggregator, size_t most);
