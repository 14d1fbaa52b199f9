/* The driver that carries many calls at once to an origin that speaks HTTP/2. */
#pragma once

#include "daemon/worker/dial/upstream.h"

extern const struct driver http2_driver;
