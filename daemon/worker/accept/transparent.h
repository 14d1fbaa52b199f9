/*
 * The stage for a client that does not know that it uses a proxy. It learns the host from the
 * address that the client dialled, from the server name in a ClientHello, or from a request's Host
 * header. It leaves all the input for the next stage.
 */
#pragma once

#include "daemon/worker/client/client.h"

/* Starts the stage on a transparent listener, whether or not the connection was redirected. */
void transparent_start(struct client *client);

/* Starts the stage for an identified client that has asked for `destination`, as by SOCKS. */
void transparent_start_for(struct client *client, const struct endpoint *destination);
