/*
 * The stage from a request for a tunnel to what is inside: a relay for a tcp:// or tls:// rule, and
 * otherwise a leaf, a handshake and HTTP.
 */
#pragma once

#include "daemon/worker/tunnel/tunnel_reply.h"

/* Takes on a client whose sandbox is known, or refuses it. */
void tunnel_setup_open(struct client *client, const struct tunnel_reply *tunnel_reply,
                       const struct host *host, uint16_t port);

/* Goes straight to HTTP, each request of which is judged. */
void tunnel_setup_inspect(struct client *client, const struct origin *origin);

/* For a tunnel of which only the port is known: the origin to record, and to suggest a rule for. */
struct origin tunnel_setup_likely_origin(const struct host *host, uint16_t port);
