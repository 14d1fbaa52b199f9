/* One sandbox's connections to origins. No two sandboxes ever share one. The zero pool is empty. */
#pragma once

#include "base/list.h"
#include "daemon/worker/http/side.h"
#include "policy/decide/decide.h"

struct pool {
	struct table origin_pools; /* one for each origin with a connection or a request */
	struct list idle;          /* oldest first */
	uint64_t era;
};

struct pool_request {
	struct worker *worker;
	struct pool *pool;
	struct tenant *tenant;
	const struct permit *permit; /* may be renewed in place */
	bool upgrades;               /* so it needs HTTP/1.1 */
	bool repeatable;             /* so an idle connection need not be checked first */
	bool fresh;                  /* take no connection that has been idle */
	/* `side` is NULL after a failure. It may run before pool_acquire() returns. */
	void (*done)(struct pool_request *request, struct side *side, const struct failure *failure);

	struct endpoint endpoint;        /* set for `done`; zero behind a parent */
	struct origin_pool *origin_pool; /* while it waits its turn */
	struct link link;
	struct upstream *opening;
};

/* Finds or opens a verified connection to the permit's origin. The caller keeps the deadline. */
void pool_acquire(struct pool_request *request);

/* What to report if that deadline passes. */
struct failure pool_lateness(const struct pool_request *request);

/* `done` will not run. Does nothing to a request that is zero or done. */
void pool_cancel(struct pool_request *request);

/* After a reload: whether the address that the request was given, if any, may still be dialled. */
MUST_USE bool pool_review(const struct pool_request *request);

/* Closes the idle connections, and each busy one when its calls end: the settings have changed. */
void pool_renew(struct pool *pool);

/* Its calls must all be over. */
void pool_release(struct pool *pool);
