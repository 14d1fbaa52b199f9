/* Chooses the daemons that `keymoat grant` goes to. */
#pragma once

#include "daemon/cli/daemons.h"

/*
 * Sets `*daemons` to the status of each daemon that serves the sandbox, and that --daemon and --run
 * allow. It prints an error if there is none, or if the user must choose among them.
 */
MUST_USE int grant_targets_choose(const struct invocation *invocation, json_t **daemons);
