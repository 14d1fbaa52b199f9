/* An arena allocates memory that is all freed at once, as for a call. A zeroed arena is ready. */
#pragma once

#include "base/slice.h"

struct arena {
	struct arena_block *newest;
	bool sensitive; /* the next release wipes the memory */
};

#define ARENA_NEW(arena, type, count) ((type *)arena_new((arena), (count), sizeof(type)))

/* Zeroed and aligned room for `count` items. */
MUST_USE void *arena_new(struct arena *arena, size_t count, size_t size)
	__attribute__((returns_nonnull));

/* Returns a copy whose `data` is also NUL-terminated. */
MUST_USE struct slice arena_copy(struct arena *arena, struct slice bytes);

MUST_USE const char *arena_format(struct arena *arena, const char *format, ...) PRINTF(2, 3);

/* Frees everything. The arena can be used again. */
void arena_release(struct arena *arena);
