/* The code that `attach`, `detach` and `hook` share. Each function prints its own errors. */
#pragma once

#include "daemon/cli/daemons.h"
#include "daemon/sandbox/netns/netns_find.h"

/* How many of --pid, --netns and --container are given. */
size_t attaching_count_selectors(const struct invocation *invocation);

/* Finds the namespace that --pid, --netns or --container names. Returns an exit status. */
MUST_USE int attaching_select(const struct invocation *invocation, struct netns_target *target);

/*
 * Binds sockets in the target's namespace, and passes them to the daemon that serves `sandbox`.
 * `report`, unless it is NULL, receives the daemon's answer. Returns an exit status.
 */
MUST_USE int attaching_attach(const struct invocation *invocation, const char *sandbox,
                              const struct netns_target *target, daemon_callback *report);
