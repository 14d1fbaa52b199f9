/*
 * Finds the ends that lie too far ahead to wait for. On its way to one it notes where the others
 * are that are as far from their begins, so that a series is seldom searched twice.
 */
#pragma once

#include "base/list.h"
#include "base/table.h"
#include "daemon/audit/read/series.h"

/* What the reading of one series may hold. */
struct audit_room {
	size_t window;     /* the bytes from a begin within which its end is near */
	size_t far_calls;  /* how many other calls may be noted */
	size_t late_calls; /* how many may be kept back until their ends come, with no search */
};

struct audit_notes {
	struct list in_order; /* of their begins */
	struct table by_id;
};

struct audit_ends {
	struct audit_cursor scout, fetcher;
	struct slice sandbox; /* if not empty, the calls of others need no notes */
	/* Nearly every call ends while it is recent, and those few notes stay in the cache. */
	struct audit_notes recent, far;
};

MUST_USE struct audit_ends audit_ends_of(struct audit_series *series, struct slice sandbox);

/*
 * Whether an earlier search has found no end near the call that begins here. It forgets the calls
 * before that one.
 */
bool audit_ends_is_far(struct audit_ends *ends, struct audit_place begin);

/*
 * Gives the end of the call `id` that begins at `begin`, valid until the next use. It is quick if
 * asked in the order of the series.
 */
MUST_USE bool audit_ends_find(struct audit_ends *ends, struct slice id, struct audit_place begin,
                              struct audit_room room, struct slice *line,
                              struct audit_place *place);

/* Frees the memory. It can be used again. */
void audit_ends_release(struct audit_ends *ends);
