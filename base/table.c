#include "base/table.h"

#include "base/hash.h"
#include "base/memory.h"

#include <stdlib.h>

enum {
	SCANNED_MAX = 8 /* up to this capacity, a linear search is faster than hashing */
};

/* Open addressing with linear probing, at most half full. A NULL value marks a free entry. */
struct table_entry {
	struct slice key;
	size_t hash;
	void *value;
};

/* Returns the entry that has this key, or the free entry where the key would go. */
static struct table_entry *locate(const struct table *table, struct slice key, size_t hash)
{
	for (size_t i = hash;; i++) {
		struct table_entry *entry = &table->entries[i & (table->capacity - 1)];

		/* The caller will use the value, so load it into the cache while the key is compared. */
		__builtin_prefetch(entry->value);
		if (!entry->value || (entry->hash == hash && slice_equal(entry->key, key)))
			return entry;
	}
}

void *table_get(const struct table *table, struct slice key)
{
	if (table->count == 0)
		return NULL;
	if (table->capacity > SCANNED_MAX)
		return locate(table, key, (size_t)hash_bytes(key))->value;
	for (size_t i = 0; i < table->capacity; i++)
		if (table->entries[i].value && slice_equal(table->entries[i].key, key))
			return table->entries[i].value;
	return NULL;
}

static void grow(struct table *table)
{
	struct table old = *table;

	table->capacity = old.capacity ? 2 * old.capacity : 4;
	table->entries = memory_new(table->capacity, sizeof *table->entries);
	for (size_t i = 0; i < old.capacity; i++)
		if (old.entries[i].value)
			*locate(table, old.entries[i].key, old.entries[i].hash) = old.entries[i];
	free(old.entries);
}

static bool store(struct table *table, struct slice key, void *value, bool replace)
{
	size_t hash = (size_t)hash_bytes(key);

	if (2 * table->count >= table->capacity)
		grow(table);
	struct table_entry *entry = locate(table, key, hash);
	if (entry->value && !replace)
		return false;
	table->count += !entry->value;
	*entry = (struct table_entry){key, hash, value};
	return true;
}

void table_put(struct table *table, struct slice key, void *value)
{
	store(table, key, value, true);
}

bool table_add(struct table *table, struct slice key, void *value)
{
	return store(table, key, value, false);
}

void *table_remove(struct table *table, struct slice key)
{
	struct table_entry *entry = table->count ? locate(table, key, (size_t)hash_bytes(key)) : NULL;
	void *value = entry ? entry->value : NULL;

	if (!value)
		return NULL;
	/* Move back each later entry that a probe would no longer reach across the hole. */
	size_t mask = table->capacity - 1, hole = (size_t)(entry - table->entries);
	for (size_t i = (hole + 1) & mask; table->entries[i].value; i = (i + 1) & mask) {
		if (((i - table->entries[i].hash) & mask) >= ((i - hole) & mask)) {
			table->entries[hole] = table->entries[i];
			hole = i;
		}
	}
	table->entries[hole] = (struct table_entry){0};
	table->count--;
	return value;
}

void table_release(struct table *table)
{
	free(table->entries);
	*table = (struct table){0};
}

void *table_next(const struct table *table, size_t *cursor)
{
	while (*cursor < table->capacity) {
		void *value = table->entries[(*cursor)++].value;
		if (value)
			return value;
	}
	return NULL;
}

struct slice table_key_before(const struct table *table, size_t cursor)
{
	return table->entries[cursor - 1].key;
}
