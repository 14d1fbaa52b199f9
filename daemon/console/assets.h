/* The files of page/, which the build copies into the program. */
#pragma once

#include "base/slice.h"

struct asset {
	struct slice path, text;
};

/* The last entry has an empty path. */
extern const struct asset console_assets[];
