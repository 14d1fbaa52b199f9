/* Shows ports of the sandbox's loopback on the host's. Connections only ever go inward. */
#pragma once

#include "base/error.h"
#include "daemon/io/channel.h"

/* Set `init` and `idle`; the rest starts as zero. */
struct publisher {
	struct channel *init;
	void (*idle)(struct publisher *publisher); /* the last connection has ended */
	struct list ports;
	struct list waiting, joined; /* connections, before and after init's answer */
};

MUST_USE bool publisher_add(struct publisher *publisher, uint16_t port, struct error *error);

/* Takes over init's answer for the oldest waiting connection, which is -1 if nothing listens. */
void publisher_join(struct publisher *publisher, int inner);

void publisher_close(struct publisher *publisher);
