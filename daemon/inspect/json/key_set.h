/* The keys of one JSON object, as keyed hashes. A chance collision can only cause a refusal. */
#pragma once

#include "base/slice.h"

#include <stdint.h>

/* The zero value is empty. */
struct key_set {
	struct key_hashes *slots;
	uint32_t count, capacity;
	/* The table before the last growth, which is half as large. It is emptied a little at a time.
	 */
	struct key_hashes *old_slots;
	uint32_t unmoved;
};

enum key_novelty {
	KEY_NEW,
	KEY_REPEATED,
	KEY_ALIKE, /* it differs from an earlier key only in letter case */
};

/* Only `folds` can give KEY_ALIKE. It must be the same for all keys of a set. */
MUST_USE enum key_novelty key_set_add(struct key_set *set, struct slice key, bool folds);

/* The bytes of memory that the set uses. */
size_t key_set_size(const struct key_set *set);

/* Empties the set. It keeps a small table, for the next object. */
void key_set_clear(struct key_set *set);

void key_set_release(struct key_set *set);
