/*
 * A hash table from byte strings to pointers. It owns neither. A key must last as long as its
 * entry, so it usually points into the value. A zeroed table is empty and ready.
 */
#pragma once

#include "base/slice.h"

#include <stdint.h>

struct table {
	struct table_entry *entries;
	size_t count, capacity;
};

/* NULL if there is no such key. */
void *table_get(const struct table *table, struct slice key);

/* Adds or replaces an entry. `value` must not be NULL. */
void table_put(struct table *table, struct slice key, void *value);

/* Adds an entry. If the key is already present, it changes nothing and returns false. */
bool table_add(struct table *table, struct slice key, void *value);

/* Returns the value that the key had, or NULL. */
void *table_remove(struct table *table, struct slice key);
void table_release(struct table *table);

/* Returns the next value, or NULL. Start `*cursor` at 0, and do not change the table meanwhile. */
void *table_next(const struct table *table, size_t *cursor);

/* Loops over the values in no particular order. Declare `variable` before the loop. */
#define TABLE_EACH(variable, table)                                                                \
	for (size_t variable##_cursor = 0; ((variable) = table_next((table), &variable##_cursor));)

/* Returns the key of the value that table_next() last returned with this cursor. */
struct slice table_key_before(const struct table *table, size_t cursor);
