/*
 * Opens a TCP connection to an origin, and is the only code that does. It finds the addresses,
 * checks each with the address guard, and tries them in parallel (RFC 8305). The caller sets the
 * deadline.
 */
#pragma once

#include "daemon/wire/failure.h"
#include "daemon/worker/core/tenant.h"
#include "policy/decide/decide.h"

struct dial;
struct resolver;

/*
 * What the caller will send. A parent proxy takes plain HTTP requests directly, and needs a CONNECT
 * for anything else.
 */
enum dial_purpose {
	DIAL_BYTES,
	DIAL_REQUESTS
};

struct dial_result {
	int fd;                   /* connected, and owned by the caller; -1 after a failure */
	struct endpoint endpoint; /* that connected or failed last; zero behind a parent proxy */
	bool is_parent;           /* the peer is the parent proxy itself, with no tunnel */
	struct failure failure;
};

/*
 * Borrows the permit, whose contents a reload may replace. Schedules `task` whenever dial_advance()
 * should be called.
 */
MUST_USE struct dial *dial_start(struct resolver *resolver, const struct permit *permit,
                                 const struct tenant *tenant, enum dial_purpose purpose,
                                 struct task *task);

/* Continues the dial. Returns true once `result` is filled in. */
MUST_USE bool dial_advance(struct dial *dial, struct dial_result *result);

/* The failure to report when the caller's deadline passes. `dial` is NULL if it had succeeded. */
struct failure dial_timeout_failure(const struct dial *dial);

/* How long a connection and its handshake may take. */
static inline int64_t dial_timeout(const struct timeouts *timeouts)
{
	return timeouts->head < timeouts->origin ? timeouts->head : timeouts->origin;
}

void dial_free(struct dial *dial);

/* After a reload: whether the address guard still allows the endpoint of a result. */
MUST_USE bool dial_is_permitted(const struct permit *permit, const struct endpoint *endpoint);
