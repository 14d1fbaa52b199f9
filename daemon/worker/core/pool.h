/*
 * One sandbox's pool of connections to origins. No two sandboxes ever share a connection.
 *
 * The pool decides which connection serves a request, and when to open or close one. It does no I/O
 * itself: a `struct pool_connector` does that.
 */
#pragma once

#include "daemon/io/loop.h"
#include "daemon/wire/failure.h"
#include "policy/decide/decide.h"

struct side;

/* Set `connector` and zero the rest. */
struct pool {
	const struct pool_connector *connector;
	struct table origin_pools; /* one for each origin that has a connection or a request */
	struct list idle;          /* oldest first */
	uint64_t generation;       /* a connection from an earlier generation is not used again */
};

/* A call's request for a connection. The caller sets the fields up to `done`. */
struct pool_request {
	struct pool *pool;
	const struct permit *permit; /* a reload may replace its contents */
	bool upgrades;               /* to a WebSocket, which needs HTTP/1.1 */
	bool repeatable;             /* it can be sent again, so an idle connection needs no probe */
	bool fresh;                  /* it must not get a connection that has been idle */
	/* `side` is NULL after a failure. This may run before pool_acquire() returns. */
	void (*done)(struct pool_request *request, struct side *side, const struct failure *failure);

	struct endpoint endpoint;        /* set before `done` runs; zero behind a parent proxy */
	struct origin_pool *origin_pool; /* set while the request is queued */
	struct link link;
	struct pool_connection *opening; /* the connection that is being opened for it */
};

/* What the pool knows about a connection. The connector embeds it in its own structure. */
struct pool_connection {
	/* The connector sets these three. */
	struct endpoint endpoint; /* of the origin; zero behind a parent proxy */
	bool multiplexes;         /* it can carry several calls at once */
	bool awaits_limit;        /* the origin has not yet said how many calls it takes at once */

	size_t lent;                  /* how many calls it carries */
	struct pool_request *request; /* that it is being opened for; NULL once it is open */
	struct origin_pool *origin_pool;
	bool counts_as_opening, closed;
	uint64_t generation;
	struct timer idle_timer;
	struct link idle, available;
};

/* How a pool opens and uses connections. None of these functions calls back into the pool. */
struct pool_connector {
	/* Starts to open a connection. pool_opened() follows from the loop, unless `close` is first. */
	struct pool_connection *(*open)(struct pool_request *request);
	/* Whether the connection can take another call. */
	bool (*can_lend)(const struct pool_connection *connection);
	struct side *(*lend)(struct pool_connection *connection);
	/* Whether an idle connection is still open and silent. With `probe`, asks the kernel. */
	bool (*is_quiet)(struct pool_connection *connection, bool probe);
	/* The connection's memory must last until the end of the turn. */
	void (*close)(struct pool_connection *connection);
};

/* Finds or opens a verified connection to the permit's origin. The caller sets the deadline. */
void pool_acquire(struct pool_request *request);

/* After this, `done` does not run. It does nothing to a request that is zero or finished. */
void pool_cancel(struct pool_request *request);

/* The address that the request is or was connected to, or zero. A reload must check it again. */
const struct endpoint *pool_endpoint(const struct pool_request *request);

/* For a reload: closes the idle connections now, and each busy one when its calls end. */
void pool_renew(struct pool *pool);

/* All of the pool's calls must have ended. */
void pool_release(struct pool *pool);

/* The connector calls the functions below. */

/* The connection is open, or else `failure` is not NULL. Runs the request's `done`. */
void pool_opened(struct pool_connection *connection, const struct failure *failure);

/* The result of `can_lend` may have changed. Closes an idle connection that can take no call. */
void pool_update(struct pool_connection *connection);

/* A call has ended. `idle_limit` is how long the origin keeps an idle connection, or 0. */
void pool_take_back(struct pool_connection *connection, int64_t idle_limit);

/* The connection must carry no call. This may be called twice. */
void pool_close(struct pool_connection *connection);
