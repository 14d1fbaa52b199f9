/* Classifies HTTP methods. Letter case does not matter here. */
#pragma once

#include "base/slice.h"

/* A WebSocket handshake is judged and recorded under this method. No request may use it itself. */
#define METHOD_WEBSOCKET "WS"

/* Whether it is TRACE or TRACK, whose answer echoes the request with its real secrets. */
bool method_echoes(struct slice method);

/* Whether a rule can name the method: any word of letters, digits, - and _, except CONNECT. */
bool method_fits_rule(struct slice method);

/* Whether HTTP, WebDAV or keymoat defines the method. Any other is probably a typing mistake. */
bool method_is_known(struct slice method);
