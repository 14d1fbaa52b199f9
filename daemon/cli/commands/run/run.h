/* One run of a command in a new sandbox, which `keymoat run` and `keymoat agent` both start. */
#pragma once

#include "daemon/cli/commands/run/run_plan.h"

/* Returns the exit status for keymoat. */
int run_start(const struct invocation *invocation, const struct run_plan *plan);

#define RUN_SETTING_OPTION(id, name, value, adds_up, help, ...)                                    \
	{name, value, help, .repeatable = (adds_up)},

/* The rows of the options that run_start() reads, each followed by a comma. */
#define RUN_OPTIONS                                                                                \
	{"sandbox", "NAME", .help = "a sandbox of the file; default: a new one"},                      \
		{"use", "SERVICE,...", "allow these services of the catalogue", .repeatable = true},       \
		{"allow", "RULE", "allow this as well", .repeatable = true},                               \
		{"quiet", "RULE", "refuse this without any notice", .repeatable = true},                   \
		{"secret", "VAR", "hold this secret of the file or the catalogue", .repeatable = true},    \
		{"draft", "NAME", .help = "write to this draft, and not to the project"},                  \
		{.name = "project", .help = "use the project's trusted .keymoat.yaml"},                    \
		SETTINGS(RUN_SETTING_OPTION)
