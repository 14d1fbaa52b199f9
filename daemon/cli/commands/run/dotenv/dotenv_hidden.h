/* Gives the run's daemon the values that are hidden from the sandbox, so that `leaks` knows them.
 */
#pragma once

#include "daemon/cli/commands/run/dotenv/dotenv_state.h"

/* Sets the snapshot's `hidden`. The run's policy must be final. */
void dotenv_hidden_share(struct run *run);
