/* Handles CONNECT, the HTTP request for a tunnel. */
#pragma once

#include "daemon/wire/http1/http1_head.h"
#include "daemon/worker/client/client.h"

/*
 * A `connect_handler`: starts to set up the tunnel, or refuses it. A client on a persistent
 * connection that is asked for credentials stays in its present stage, so that it can try again.
 */
void connect_begin(struct client *client, struct http1_text head, struct http1_terms *terms);
