/* Checks and configures the interfaces and routes of the current network namespace. */
#pragma once

#include "base/error.h"

enum {
	LOOPBACK_INDEX = 1 /* in every namespace */
};

/* Fails, and names the interface, if any could carry a packet out, even one that is down. */
MUST_USE bool links_check_closed(struct error *error);

/* These two are idempotent. */
MUST_USE bool links_raise_loopback(struct error *error);
MUST_USE bool links_route_all_to_loopback(struct error *error);
