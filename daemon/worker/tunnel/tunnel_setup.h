/*
 * The stage between a request for a tunnel and the traffic inside it. It ends in a relay for a
 * tcp:// or tls:// rule. Otherwise it ends in HTTP, after a TLS handshake if the client begins one.
 */
#pragma once

#include "daemon/worker/tunnel/tunnel_reply.h"

/* The functions in the table of accept/protocols.c. Each copies the target. */
void tunnel_start_tcp(struct client *client, const struct tunnel_reply *reply,
                      const struct target *target);
void tunnel_start_tls(struct client *client, const struct tunnel_reply *reply,
                      const struct target *target);
void tunnel_start_https(struct client *client, const struct tunnel_reply *reply,
                        const struct target *target);
void tunnel_start_http(struct client *client, const struct tunnel_reply *reply,
                       const struct target *target);
void tunnel_refuse(struct client *client, const struct tunnel_reply *reply,
                   const struct target *target);
void tunnel_refuse_https(struct client *client, const struct tunnel_reply *reply,
                         const struct target *target);

/* Skips the setup and starts to read HTTP requests for this origin. Each request is judged. */
void tunnel_setup_inspect(struct client *client, const struct origin *origin);
