/* Works out a tool's command, and checks that the sandbox which uses it cannot change it. */
#pragma once

#include "daemon/cli/commands/run/run_state.h"

/*
 * Returns the words, followed by NULL, with the program's full path. The run's view must have all
 * its writable paths. The tool's `ro` and `rw` paths are pinned in that view.
 */
MUST_USE const char **tool_command_prepare(struct run *run, const struct tool_spec *tool,
                                           struct error *error);
