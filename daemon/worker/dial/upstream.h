/* A connection to an origin: opened and verified here, kept by a pool, spoken on by a driver. */
#pragma once

#include "daemon/io/stream.h"
#include "daemon/worker/dial/pool.h"

struct upstream;

/* One HTTP version. None of these calls back, but for `advance`. */
struct driver {
	bool multiplexes;
	void (*start)(struct upstream *upstream); /* sets `state` */
	void (*advance)(struct upstream *upstream);
	bool (*can_lend)(const struct upstream *upstream);
	struct side *(*lend)(struct upstream *upstream);
	void (*stop)(struct upstream *upstream); /* it serves no call by then; may be NULL */
};

struct upstream {
	struct stream stream;
	struct task task;
	const struct driver *driver; /* NULL until it is open */
	void *state;                 /* the driver's, on the heap, and freed for it */
	struct address address;      /* of the origin; zero behind a parent */
	uint16_t port;
	bool asks_parent;  /* the parent takes its requests, as whole URLs */
	size_t lent;       /* sides that serve a call */
	bool awaits_limit; /* it takes one call until the origin says how many it will */
	bool reused, closed;

	struct worker *worker;
	struct origin_pool *origin_pool;
	bool is_opening;              /* its berth counts it so */
	uint64_t era;                 /* of its pool, when it was opened */
	struct pool_request *request; /* that it is being opened for */
	struct dial *dial;
	uint64_t roots_serial; /* that its handshake began with */
	struct timer idle_timer;
	struct link idle, available;
	struct task disposal;
};

/* For the pool. It later calls pool_opened(), unless the connection is closed first. */
MUST_USE struct upstream *upstream_open(struct pool_request *request,
                                        struct origin_pool *origin_pool);

/* It must serve no call. The memory lasts until the end of the turn. May be called twice. */
void upstream_close(struct upstream *upstream);

/*
 * For a driver: a side's call is over. If the connection is now idle it is kept, for less than
 * `limit` if that is not 0, or else closed.
 */
void upstream_take_back(struct upstream *upstream, int64_t limit);

/* What a connection tells its pool. `failure` is NULL if it is open now. */
void pool_opened(struct upstream *upstream, const struct failure *failure);
void pool_refile(struct upstream *upstream);
void pool_forget(struct upstream *upstream);
