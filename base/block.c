#include "base/block.h"

#include "base/memory.h"

#include <stdlib.h>

enum {
	SMALLEST_POWER = 10,
	LARGEST_POWER = 17,
#ifdef KEYMOAT_INSTRUMENTED
	/* AddressSanitizer must see every block freed. */
	KEPT_BYTES = 0,
#else
	KEPT_BYTES = 512 * 1024, /* of each size */
#endif
};

struct free_block {
	struct free_block *next;
};

static struct free_list {
	struct free_block *first;
	size_t bytes;
} free_lists[LARGEST_POWER - SMALLEST_POWER + 1];

static struct free_list *free_list_for(size_t size)
{
	if (size < 1U << SMALLEST_POWER || size > 1U << LARGEST_POWER || (size & (size - 1)))
		return NULL;
	return &free_lists[__builtin_ctzl(size) - SMALLEST_POWER];
}

size_t block_round(size_t needed)
{
	size_t size = 1U << SMALLEST_POWER;

	if (needed > 1U << LARGEST_POWER)
		return needed;
	while (size < needed)
		size *= 2;
	return size;
}

void *block_take(size_t size)
{
	struct free_list *list = free_list_for(size);
	struct free_block *entry = list ? list->first : NULL;

	if (!entry)
		return memory_resize(NULL, size, 1);
	list->first = entry->next;
	list->bytes -= size;
	return entry;
}

void block_give(void *block, size_t size)
{
	struct free_list *list = block ? free_list_for(size) : NULL;
	struct free_block *entry = block;

	if (!list || list->bytes + size > KEPT_BYTES) {
		free(block);
		return;
	}
	entry->next = list->first;
	list->first = entry;
	list->bytes += size;
}
