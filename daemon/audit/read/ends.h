/*
 * Searches for the end lines that are too far ahead of their begin lines to buffer the calls in
 * between. A search also notes the other distant ends that it passes, so that a series is seldom
 * searched twice.
 */
#pragma once

#include "base/list.h"
#include "base/table.h"
#include "daemon/audit/read/series.h"

/* Limits on the memory that is used to read one series. */
struct audit_read_limits {
	size_t window;     /* an end within this many bytes of its begin is near */
	size_t far_calls;  /* how many calls a search may note */
	size_t late_calls; /* how many calls may be returned late, to avoid a search */
};

struct audit_notes {
	struct list in_order; /* in the order in which the calls began */
	struct table by_id;
};

struct audit_ends {
	struct audit_cursor searcher, fetcher;
	struct slice sandbox; /* if not empty, other sandboxes' calls are not noted */
	/* Nearly every call ends while it is in `recent`, which stays small enough for the cache. */
	struct audit_notes recent, far;
};

MUST_USE struct audit_ends audit_ends_of(struct audit_series *series, struct slice sandbox);

/*
 * Whether an earlier search found no end near the call that starts at `begin`. The notes on earlier
 * calls are dropped.
 */
bool audit_ends_is_far(struct audit_ends *ends, struct audit_place begin);

/*
 * Finds the end line of the call `id`, which starts at `begin`. The line is valid until `ends` is
 * next used. This is fast if calls are asked for in the order of the series.
 */
MUST_USE bool audit_ends_find(struct audit_ends *ends, struct slice id, struct audit_place begin,
                              struct audit_read_limits limits, struct slice *line,
                              struct audit_place *place);

/* Frees the memory. `ends` can be used again. */
void audit_ends_release(struct audit_ends *ends);
