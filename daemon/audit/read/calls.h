/*
 * Reads the calls in one series of files, each joined with its end, in the order in which they
 * began. A call is instead returned when it ends if it is still open in a followed series, or if
 * `late_calls` allows that.
 */
#pragma once

#include "base/error.h"
#include "daemon/audit/read/ends.h"
#include "daemon/audit/read/entry.h"

enum audit_step {
	AUDIT_STEP_CALL,
	AUDIT_STEP_NONE,
	AUDIT_STEP_FAILED,
};

struct audit_calls;

/*
 * Borrows `sandbox` and the series, which must have at least one part and may gain more. If
 * `sandbox` is not empty, most calls of other sandboxes are skipped without being parsed.
 */
MUST_USE struct audit_calls *audit_calls_new(struct audit_series *series, bool follow,
                                             struct slice sandbox);
void audit_calls_free(struct audit_calls *calls);

/*
 * Replaces `call` with the next call, which is valid until `calls` is next used. Warns of damaged
 * lines on standard error. After AUDIT_STEP_NONE, little memory is held except for open calls.
 */
MUST_USE enum audit_step audit_calls_next(struct audit_calls *calls,
                                          struct audit_read_limits limits, struct audit_entry *call,
                                          struct error *error);

/* Returns the number of bytes read so far. */
uint64_t audit_calls_passed(const struct audit_calls *calls);
