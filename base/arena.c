#include "base/arena.h"

#include "base/block.h"
#include "base/buffer.h"
#include "base/memory.h"

#include <stdalign.h>
#include <stdlib.h>

/* Under AddressSanitizer each item is a block of its own, so that an overrun is seen. */
static size_t block_size_for(size_t needed)
{
#ifdef KEYMOAT_INSTRUMENTED
	return needed;
#else
	return block_round(needed > 2048 ? needed : 2048);
#endif
}

struct arena_block {
	struct arena_block *older;
	size_t used, size;
	alignas(max_align_t) char bytes[];
};

static struct arena_block *block_new(struct arena_block *older, size_t needed)
{
	size_t size = block_size_for(sizeof(struct arena_block) + needed);
	struct arena_block *block = block_take(size);

	*block = (struct arena_block){.older = older, .size = size - sizeof *block};
	return block;
}

/* Returns aligned memory that is not zeroed. */
static char *take(struct arena *arena, size_t bytes)
{
	if (bytes > SIZE_MAX / 2)
		return memory_require(NULL);

	struct arena_block *block = arena->newest;
	size_t start = block ? (block->used + alignof(max_align_t) - 1) & -alignof(max_align_t) : 0;
	if (!block || start + bytes > block->size) {
		block = arena->newest = block_new(block, bytes);
		start = 0;
	}
	block->used = start + bytes;
	return block->bytes + start;
}

void *arena_new(struct arena *arena, size_t count, size_t size)
{
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes))
		return memory_require(NULL);
	return memset(take(arena, bytes), 0, bytes);
}

struct slice arena_copy(struct arena *arena, struct slice bytes)
{
	char *copy = take(arena, bytes.length + 1);

	slice_copy(copy, bytes);
	copy[bytes.length] = '\0';
	return slice_make(copy, bytes.length);
}

const char *arena_format(struct arena *arena, const char *format, ...)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(SIZE_MAX / 2);
	va_list arguments;

	va_start(arguments, format);
	buffer_format_list(&text, format, arguments);
	va_end(arguments);
	return arena_copy(arena, buffer_slice(&text)).data;
}

void arena_release(struct arena *arena)
{
	while (arena->newest) {
		struct arena_block *block = arena->newest;
		arena->newest = block->older;
		if (arena->sensitive)
			explicit_bzero(block->bytes, block->used);
		block_give(block, sizeof *block + block->size);
	}
	arena->sensitive = false;
}
