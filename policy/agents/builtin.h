/* The built-in agent files, which the build embeds in the program. */
#pragma once

#include "base/slice.h"

struct builtin_agent {
	const char *name; /* NULL ends the table */
	struct slice text;
};

extern const struct builtin_agent builtin_agents[];
