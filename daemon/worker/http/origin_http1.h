/* The driver that sends HTTP/1.1 requests to an origin, one at a time, and reads the answers. */
#pragma once

#include "daemon/worker/dial/upstream.h"

extern const struct driver http1_driver;
