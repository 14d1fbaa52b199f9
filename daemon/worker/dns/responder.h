/* Answers a sandbox's DNS queries from the policy alone. It never forwards a query. */
#pragma once

#include "daemon/worker/client/client.h"

/* Serves a listener's UDP socket, which it takes over. */
MUST_USE struct responder *responder_new(const struct listener *listener,
                                         const struct tenants *tenants, int fd);
void responder_free(struct responder *responder);

/* The stage for DNS over a connection (RFC 7766). */
void responder_start_stream(struct client *client);
