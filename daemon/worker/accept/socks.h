/* The first stage on a proxy listener: SOCKS5 if the first byte says so, and otherwise HTTP. */
#pragma once

#include "daemon/worker/client/client.h"

void socks_or_http_start(struct client *client);
