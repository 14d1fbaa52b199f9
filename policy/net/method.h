/* What the policy knows of HTTP methods. Letter case does not matter here. */
#pragma once

#include "base/slice.h"

/* What the opening of a WebSocket is judged and recorded as. No request may call itself that. */
#define METHOD_WEBSOCKET "WS"

/* TRACE and TRACK, whose answer is the request with its secrets swapped in. */
bool method_echoes(struct slice method);

/* Whether a rule can name it: a word of letters, digits, - and _, but for CONNECT. */
bool method_fits_rule(struct slice method);

/* Whether HTTP, WebDAV or keymoat defines it. Any other is more likely a slip of the hand. */
bool method_is_known(struct slice method);
