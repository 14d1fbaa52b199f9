/* Forwards ports from the host's loopback to the sandbox's. Connections only ever go inward. */
#pragma once

#include "base/error.h"
#include "daemon/io/channel.h"
#include "policy/sandboxes/setting.h"

/* Set `init` and `idle`; the rest starts as zero. */
struct publisher {
	struct channel *init;
	void (*idle)(struct publisher *publisher); /* called when the last connection has ended */
	struct list ports;
	struct list waiting, joined; /* connections, before and after init's answer */
};

MUST_USE bool publisher_add(struct publisher *publisher, struct port_pair ports,
                            struct error *error);

/*
 * Joins the oldest waiting connection to `inner`, the socket from init, and takes ownership of that
 * socket. `inner` is -1 if nothing listens on the port.
 */
void publisher_join(struct publisher *publisher, int inner);

void publisher_close(struct publisher *publisher);
