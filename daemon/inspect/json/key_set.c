#include "daemon/inspect/json/key_set.h"

#include "base/hash.h"
#include "base/memory.h"
#include "base/text/name.h"

#include <stdlib.h>

enum {
	FIRST_CAPACITY = 16,
	/* Moving a large table at once would stall other sandboxes. This ends before the next growth.
	 */
	MOVES_FOR_A_KEY = 4,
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
static struct key_hashes *find_slot(struct key_hashes *slots, uint32_t capacity, uint64_t compared)
{
	for (uint64_t index = compared >> 1;; index++) {
		struct key_hashes *slot = &slots[index & (capacity - 1)];
		if (slot->compared == compared || slot->compared == 0)
			return slot;
	}
}

static void grow(struct key_set *set)
{
	set->old_slots = set->slots;
	set->unmoved = set->capacity;
	set->capacity = set->capacity ? 2 * set->capacity : FIRST_CAPACITY;
	set->slots = memory_require(calloc(set->capacity, sizeof *set->slots));
}

/* The old table stays whole until all of it is copied, so it can still be searched. */
static void move_some(struct key_set *set)
{
	for (size_t i = 0; i < MOVES_FOR_A_KEY && set->unmoved; i++) {
		struct key_hashes old = set->old_slots[--set->unmoved];
		if (old.compared)
			*find_slot(set->slots, set->capacity, old.compared) = old;
	}
	if (!set->unmoved)
		free(STEAL(set->old_slots));
}

enum key_novelty key_set_add(struct key_set *set, struct slice key, bool folds)
{
	struct key_hashes hashes = hash_key(key, folds);

	if (set->count >= set->capacity / 4 * 3)
		grow(set);

	struct key_hashes *slot = find_slot(set->slots, set->capacity, hashes.compared);
	const struct key_hashes *earlier =
		slot->compared || !set->old_slots
			? slot
			: find_slot(set->old_slots, set->capacity / 2, hashes.compared);
	if (earlier->compared)
		return earlier->exact == hashes.exact ? KEY_REPEATED : KEY_ALIKE;
	*slot = hashes;
	set->count++;
	if (set->old_slots)
		move_some(set);
	return KEY_NEW;
}

size_t key_set_size(const struct key_set *set)
{
	return (set->capacity + (set->old_slots ? set->capacity / 2 : 0)) * sizeof *set->slots;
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
	free(set->old_slots);
	*set = (struct key_set){0};
}
