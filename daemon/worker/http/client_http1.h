/* The stage that reads a sandbox's HTTP/1 requests, one after another, and writes the responses. */
#pragma once

#include "daemon/wire/http1/http1_head.h"
#include "daemon/worker/client/client.h"

/* Takes the head of a CONNECT request, which has no arena yet, and fills in `terms`. */
typedef void connect_handler(struct client *client, struct http1_text head,
                             struct http1_terms *terms);

/* `on_connect` is NULL inside a tunnel, where a CONNECT is judged like any other request. */
void client_http1_start(struct client *client, connect_handler *on_connect);
