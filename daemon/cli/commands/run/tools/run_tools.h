/* Makes the tools of a run's sandbox available. Each starts only when `keymoat tool` asks. */
#pragma once

#include "daemon/cli/commands/run/run_plan.h"

/*
 * Checks each tool, and forks its launcher. The layout must be complete, and no sandbox or event
 * loop may be open yet. `start` runs a tool's own sandbox.
 */
MUST_USE bool run_tools_start(struct run *run, run_starter *start, struct error *error);

/* Waits until every tool has ended. The run's daemon must have stopped. May be called twice. */
void run_tools_await(struct run *run);
