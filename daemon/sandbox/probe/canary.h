/* The server for `keymoat probe`. It runs outside the sandbox, and reports and answers queries. */
#pragma once

#include "base/error.h"
#include "daemon/sandbox/probe/challenge.h"

#include <poll.h>

enum {
	CANARY_ADDRESSES_MAX = 8,
	CANARY_CLIENTS_MAX = 64, /* open connections; one more displaces the oldest */
};

struct arrival {
	const char *way; /* "tcp" or "udp" */
	struct endpoint from;
	struct challenge challenge; /* empty if the message held no challenge */
};

struct canary {
	struct pollfd sockets[2 * CANARY_ADDRESSES_MAX + CANARY_CLIENTS_MAX];
	struct endpoint clients[CANARY_CLIENTS_MAX];
	size_t address_count, next_client;
	void (*report)(const struct arrival *arrival, void *context); /* runs before the answer */
	void *context;
};

void canary_init(struct canary *canary, void (*report)(const struct arrival *, void *),
                 void *context);
void canary_release(struct canary *canary);

/* Listens for TCP and UDP. */
MUST_USE bool canary_listen(struct canary *canary, const struct endpoint *endpoint,
                            struct error *error);

/* Waits until something arrives, and handles it. */
MUST_USE bool canary_serve_once(struct canary *canary, struct error *error);
