/*
 * A launcher is a process for one tool of a run. It starts the tool's bridge, and forks a run of
 * the tool's sandbox whenever the bridge asks. It reads no byte from a sandbox or the tool, and the
 * bridge can choose nothing but the moment.
 */
#pragma once

#include "daemon/cli/commands/run/run_plan.h"

struct tool_launcher {
	struct run *parent;
	const struct tool_spec *tool;
	const char *const *command;
	run_starter *start;
};

/*
 * Call it in a child of the parent run. `workers` is the bridge's end of the channel from the
 * workers. The process exits when the bridge and every copy of the tool have ended.
 */
_Noreturn void tool_launcher_main(const struct tool_launcher *launcher, int workers);
