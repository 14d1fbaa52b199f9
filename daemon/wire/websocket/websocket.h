/* Checks the opening handshake of a WebSocket (RFC 6455, 4), the only upgrade that is passed on. */
#pragma once

#include "daemon/wire/http/message.h"

/* Whether a request that asks for the upgrade is a proper opening. */
MUST_USE bool websocket_check_request(const struct message *request, struct failure *failure);

/* Whether a 101 answers this exact request, which proves that the origin has left HTTP. */
MUST_USE bool websocket_check_response(const struct message *request,
                                       const struct message *response, struct failure *failure);
