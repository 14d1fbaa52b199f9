/* The memory of one policy: an arena, and the hash tables inside it. A zeroed store is ready. */
#pragma once

#include "base/arena.h"
#include "base/table.h"

struct store {
	struct arena arena;
	struct stored_table *tables;
};

#define STORE_NEW(store, type) ARENA_NEW(&(store)->arena, type, 1)

/* Like table_put(). The store releases the table, which must not move until then. */
void store_put(struct store *store, struct table *table, struct slice key, void *value);

void store_release(struct store *store);

/* Uses an object's bytes as a key. The object must have no padding. */
#define KEY_OF(object) slice_make(&(object), sizeof(object))
