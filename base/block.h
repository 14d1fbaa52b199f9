/*
 * Allocates the blocks of memory behind buffers and arenas. It keeps a few freed blocks of each
 * common size, so that most calls do not need malloc(). It is not thread-safe.
 */
#pragma once

#include "base/slice.h"

/* Rounds `needed` up to a size whose blocks are reused. A very large size is unchanged. */
size_t block_round(size_t needed);

/* The block is not zeroed. */
MUST_USE void *block_take(size_t size);

/* Frees a block, which may be NULL. `size` must be the size that was passed to block_take(). */
void block_give(void *block, size_t size);
