/* Suggests the known name that is closest to a mistyped one. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

/* Start with `{.typed = word}`, offer each known name, then read `nearest`. */
struct spelling {
	struct slice typed;
	const char *nearest; /* borrowed; NULL while no name has come close enough */
	size_t distance;
};

/* If several names are equally close, the first one offered wins. */
void spelling_offer(struct spelling *spelling, const char *name);

/* Writes an error such as: unknown KIND "typed"; did you mean "nearest"? */
void spelling_write_error(struct error *error, const char *kind, const struct spelling *spelling);
