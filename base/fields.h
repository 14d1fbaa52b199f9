/* An ordered list of borrowed names and values, as in an HTTP head. Names ignore letter case. */
#pragma once

#include "base/arena.h"

struct field {
	struct slice name, value;
};

struct fields {
	struct field *items;
	size_t count;
};

/* The first field of this name, or NULL. */
static inline const struct field *fields_find(const struct fields *fields, struct slice name)
{
	for (size_t i = 0; i < fields->count; i++)
		if (slice_equal_caseless(fields->items[i].name, name))
			return &fields->items[i];
	return NULL;
}

/* Returns a copy in `arena` without the fields in `names`, which is a space-separated list. */
static inline struct fields fields_without(const struct fields *fields, const char *names,
                                           struct arena *arena)
{
	struct fields kept = {ARENA_NEW(arena, struct field, fields->count), 0};

	for (size_t i = 0; i < fields->count; i++)
		if (!slice_is_listed(fields->items[i].name, names))
			kept.items[kept.count++] = fields->items[i];
	return kept;
}
