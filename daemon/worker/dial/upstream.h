/*
 * An HTTP connection to an origin. This module dials it and verifies the origin's certificate. A
 * pool then keeps the connection, and a driver speaks one version of HTTP on it.
 */
#pragma once

#include "daemon/io/stream.h"
#include "daemon/ipc/tool_channels.h"
#include "daemon/worker/core/tenant.h"

struct upstream;

/* The code for one version of HTTP. Only `advance` may call back into a call. */
struct driver {
	void (*start)(struct upstream *upstream); /* sets `state`, and the flags in `pooled` */
	void (*advance)(struct upstream *upstream);
	bool (*can_lend)(const struct upstream *upstream);
	struct side *(*lend)(struct upstream *upstream);
	void (*stop)(struct upstream *upstream); /* it carries no call by then; may be NULL */
};

/* The connector of every tenant's pool. Set `base` to `upstream_connector_base`. */
struct upstream_connector {
	struct pool_connector base;
	struct resolver *resolver;
	struct tls *tls;
	const struct driver *http1, *http2;
	struct tool_channels tools;
};

extern const struct pool_connector upstream_connector_base;

struct upstream {
	struct pool_connection pooled;
	const struct tenant *tenant;
	struct stream stream;
	struct task task;
	const struct driver *driver; /* NULL until the connection is open */
	void *state;                 /* the driver allocates it, and this module frees it */
	bool asks_parent;            /* its requests go to the parent proxy, with absolute URLs */
	bool is_to_tool;             /* the origin is a tool's bridge, which is not dialled */
	bool reused;

	struct dial *dial;
	uint64_t roots_serial; /* of the trusted roots when the handshake began */
	struct task disposal;
};

/* A driver calls this when a call has ended. `idle_limit` is as for pool_take_back(). */
void upstream_take_back(struct upstream *upstream, int64_t idle_limit);

/* The failure to report if the request gets no connection before its deadline. */
struct failure upstream_timeout_failure(const struct pool_request *request);
