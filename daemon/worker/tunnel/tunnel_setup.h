/*
 * The stage between a request for a tunnel and the traffic inside it. It ends in a relay for a
 * tcp:// or tls:// rule. Otherwise it ends in HTTP, after a TLS handshake if the client begins one.
 */
#pragma once

#include "daemon/worker/tunnel/tunnel_reply.h"

/* The functions in the table of accept/protocols.c. */
tunnel_handler tunnel_start_tcp, tunnel_start_tls, tunnel_start_https, tunnel_start_http;
tunnel_handler tunnel_refuse, tunnel_refuse_https;

/* Skips the setup and starts to read HTTP requests for this origin. Each request is judged. */
void tunnel_setup_inspect(struct client *client, const struct origin *origin);
