/*
 * The stage for a client that knows nothing of proxies. It learns the host from the address that
 * was dialled, from a hello's server name or from a request's Host, and consumes no byte.
 */
#pragma once

#include "daemon/worker/client/client.h"

/* For a connection to a transparent listener, redirected there or not. */
void transparent_start(struct client *client);

/* For a client of a known sandbox that dialled `destination` in some other way. */
void transparent_start_for(struct client *client, const struct endpoint *destination);
