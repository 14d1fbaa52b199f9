/*
 * The only way to connect to an origin: finds its addresses, guards each one, and races them
 * (RFC 8305). It has no deadline of its own.
 */
#pragma once

#include "daemon/wire/failure.h"
#include "daemon/worker/core/tenant.h"
#include "policy/decide/decide.h"

struct dial;
struct resolver;

/* What will be sent. A parent proxy takes plain requests itself, and tunnels the rest. */
enum dial_purpose {
	DIAL_BYTES,
	DIAL_REQUESTS
};

struct dial_result {
	int fd;                   /* connected, and now the caller's; -1 after a failure */
	struct endpoint endpoint; /* that answered, or failed last; zero behind a parent */
	bool is_parent;           /* it leads to the parent, and not through it */
	struct failure failure;
};

/* Borrows the permit, which may be renewed in place. Schedules `task` when it can go further. */
MUST_USE struct dial *dial_start(struct resolver *resolver, const struct permit *permit,
                                 const struct tenant *tenant, enum dial_purpose purpose,
                                 struct task *task);

/* Goes further. True once there is a result. */
MUST_USE bool dial_advance(struct dial *dial, struct dial_result *result);

/* What to report when the caller's deadline has passed. `dial` is NULL if it had succeeded. */
struct failure dial_lateness(const struct dial *dial);

/* That deadline: the time that a connection and its handshake may take. */
static inline int64_t dial_time(const struct timeouts *timeouts)
{
	return timeouts->head < timeouts->origin ? timeouts->head : timeouts->origin;
}

void dial_free(struct dial *dial);

/* The address guard, for the endpoint of a result: after a reload, whether it still passes. */
MUST_USE bool dial_is_permitted(const struct permit *permit, const struct endpoint *endpoint);
