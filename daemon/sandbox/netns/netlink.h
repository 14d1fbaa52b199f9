/* Sends a netlink request to the kernel, in the current network namespace. */
#pragma once

#include "base/slice.h"

#include <libmnl/libmnl.h>

/*
 * Sends `messages`, of which only the last asks for an acknowledgement or a dump, and gives each
 * answer to `each`, which may be NULL. On failure errno says why.
 */
MUST_USE bool netlink_exchange(int bus, struct slice messages, mnl_cb_t each, void *context);
