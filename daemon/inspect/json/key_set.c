#include "daemon/inspect/json/key_set.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/text/name.h"

#include <stdlib.h>

enum {
	FIRST_CAPACITY = 16
};

struct key_hashes {
	uint64_t compared; /* of the folded key, if the set folds; 0 in a free slot */
	uint64_t exact;
};

static bool may_fold(struct slice key)
{
	for (size_t i = 0; i < key.length; i++)
		if ((uint8_t)key.data[i] >= 0x80 || ascii_lower(key.data[i]) != key.data[i])
			return true;
	return false;
}

static struct key_hashes hash_key(struct slice key, bool folds)
{
	uint64_t exact = hash_bytes(key);

	if (!folds || !may_fold(key))
		return (struct key_hashes){exact | 1, exact};

	SCOPED(buffer_release) struct buffer folded = buffer_growing(key.length);
	name_fold(&folded, key);
	return (struct key_hashes){hash_bytes(buffer_slice(&folded)) | 1, exact};
}

/* The slot that has this hash, or else the free one where it belongs. */
static struct key_hashes *find_slot(const struct key_set *set, uint64_t compared)
{
	for (uint64_t index = compared >> 1;; index++) {
		struct key_hashes *slot = &set->slots[index & (set->capacity - 1)];
		if (slot->compared == compared || slot->compared == 0)
			return slot;
	}
}

static void grow(struct key_set *set)
{
	struct key_set old = *set;

	set->capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
	set->slots = memory_require(calloc(set->capacity, sizeof *set->slots));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].compared)
			*find_slot(set, old.slots[i].compared) = old.slots[i];
	free(old.slots);
}

enum key_novelty key_set_add(struct key_set *set, struct slice key, bool folds)
{
	struct key_hashes hashes = hash_key(key, folds);

	if (set->count >= set->capacity / 4 * 3)
		grow(set);

	struct key_hashes *slot = find_slot(set, hashes.compared);
	if (slot->compared)
		return slot->exact == hashes.exact ? KEY_REPEATED : KEY_ALIKE;
	*slot = hashes;
	set->count++;
	return KEY_NEW;
}

size_t key_set_size(const struct key_set *set)
{
	return set->capacity * sizeof *set->slots;
}

void key_set_clear(struct key_set *set)
{
	if (set->capacity > FIRST_CAPACITY)
		key_set_release(set);
	else if (set->count)
		memset(set->slots, 0, key_set_size(set));
	set->count = 0;
}

void key_set_release(struct key_set *set)
{
	free(set->slots);
	*set = (struct key_set){0};
}
