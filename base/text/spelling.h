/* Finds the known name that a mistyped one was meant to be. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

/* Start with `{.typed = word}`, offer each known name, then read `nearest`. */
struct spelling {
	struct slice typed;
	const char *nearest; /* borrowed; NULL while no name has come close enough */
	size_t distance;
};

/* Of names that are equally near, the first stays. */
void spelling_offer(struct spelling *spelling, const char *name);

/* Says that there is no such `kind` of thing, and what may have been meant. */
void spelling_write_error(struct error *error, const char *kind, const struct spelling *spelling);
