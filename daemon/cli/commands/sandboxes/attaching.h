/* What `attach`, `detach` and `hook` share. Each function prints its errors. */
#pragma once

#include "daemon/cli/daemons.h"
#include "daemon/sandbox/netns/netns_find.h"

/* How many of --pid, --netns and --container are given. */
size_t attaching_count_selectors(const struct invocation *invocation);

/* Finds what the one that is given names, and returns an exit status. */
MUST_USE int attaching_select(const struct invocation *invocation, struct netns_target *target);

/*
 * Plants sockets there, and hands them to the daemon that serves the sandbox. `report`, unless it
 * is NULL, gets the attachment. Returns an exit status.
 */
MUST_USE int attaching_attach(const struct invocation *invocation, const char *sandbox,
                              const struct netns_target *target, daemon_callback *report);
