/*
 * The calls of one series of files, each joined with its end, in the order in which they began. A
 * call comes later, when it ends, if it is open in a followed series or the room lets it be late.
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
 * Borrows the series, which has a part and may gain more, and `sandbox`. Unless that is empty, most
 * calls of other sandboxes are passed over unparsed.
 */
MUST_USE struct audit_calls *audit_calls_new(struct audit_series *series, bool follow,
                                             struct slice sandbox);
void audit_calls_free(struct audit_calls *calls);

/*
 * Replaces `call` with the next one, which is valid until `calls` is next used. It warns of damaged
 * lines on standard error. After AUDIT_STEP_NONE it holds next to nothing but open calls.
 */
MUST_USE enum audit_step audit_calls_next(struct audit_calls *calls, struct audit_room room,
                                          struct audit_entry *call, struct error *error);

/* How many bytes it has read. */
uint64_t audit_calls_passed(const struct audit_calls *calls);
