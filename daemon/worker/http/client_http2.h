/* The stage that serves HTTP/2 inside a tunnel: each of its flows is one call. */
#pragma once

#include "daemon/worker/client/client.h"

void client_http2_start(struct client *client);
