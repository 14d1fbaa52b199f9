/* The built-in service files, which the build embeds in the program. */
#pragma once

#include "base/slice.h"

struct builtin_service {
	const char *name; /* NULL ends the table */
	struct slice text;
};

extern const struct builtin_service builtin_services[];
