/* Runs one of keymoat's own commands in a new sandbox that has no network and no terminal. */
#pragma once

#include "daemon/sandbox/mounts/layout.h"

struct jail_command {
	const char *const *words; /* followed by NULL */
	struct slice environment; /* "NAME=VALUE", each ended by NUL */
	int input, output;
	int64_t timeout;
};

/* Blocks until it ends, and fails unless it exits with 0. The error has the first line it printed.
 */
MUST_USE bool jail_command_run(struct layout *layout, const struct jail_command *command,
                               struct error *error);

/* Returns the file that TO_INIT_START carries: the variables, an empty word, and the command. */
MUST_USE int jail_command_export(struct slice environment, const char *const *words,
                                 struct error *error);
