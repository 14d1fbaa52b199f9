/*
 * Heap allocation that never returns NULL. Everything that input can grow has a limit, so a failed
 * allocation means that the host is out of memory. The process then exits, closing every
 * connection.
 */
#pragma once

#include "base/macros.h"

#define NEW(type) ((type *)memory_new(1, sizeof(type)))

/* Zeroed room for `count` items. Release it with free(). */
MUST_USE void *memory_new(size_t count, size_t size) __attribute__((returns_nonnull));

/* Like realloc(), so the added room is not zeroed. */
MUST_USE void *memory_resize(void *old, size_t count, size_t size) __attribute__((returns_nonnull));

MUST_USE char *memory_format(const char *format, ...) PRINTF(1, 2) __attribute__((returns_nonnull));

/* Returns the result of a library's allocating function, or exits if that result is NULL. */
void *memory_require(void *allocated) __attribute__((returns_nonnull));

/* For SCOPED: frees the heap pointer that `variable` points to. */
void memory_release(void *variable);
