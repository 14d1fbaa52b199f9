/*
 * The stage from a request for a tunnel to what is inside: a relay for a tcp:// or tls:// rule, and
 * otherwise a leaf, a handshake and HTTP.
 */
#pragma once

#include "daemon/worker/tunnel/tunnel_reply.h"

/* Takes on a client whose sandbox is known, or refuses it. */
void entrance_open(struct client *client, const struct approach *approach, const struct host *host,
                   uint16_t port);

/* Goes straight to HTTP, each request of which is judged. */
void entrance_inspect(struct client *client, const struct origin *origin);

/* For a tunnel of which only the port is known: the origin to record, and to suggest a rule for. */
struct origin entrance_likely_origin(const struct host *host, uint16_t port);
