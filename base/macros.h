/* Macros for the compiler extensions that the whole tree uses, and a few small helpers. */
#pragma once

#include <stddef.h>

#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF(format_index, first_index) __attribute__((format(printf, format_index, first_index)))

/* Calls `release(&variable)` when the variable leaves its scope. */
#define SCOPED(release) __attribute__((cleanup(release)))

/* Defines a function `name` for SCOPED. `free_function` frees a `type` and must accept NULL. */
#define DEFINE_RELEASE(name, type, free_function)                                                  \
	static inline void name(__typeof__(type) **pointer)                                            \
	{                                                                                              \
		free_function(*pointer);                                                                   \
	}

/* Transfers ownership: evaluates to the pointer, and sets the variable to NULL. */
#define STEAL(variable)                                                                            \
	__extension__({                                                                                \
		__typeof__(variable) stolen = (variable);                                                  \
		(variable) = NULL;                                                                         \
		stolen;                                                                                    \
	})

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member)                                                        \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))

static inline size_t size_max(size_t a, size_t b)
{
	return a > b ? a : b;
}

static inline size_t size_min(size_t a, size_t b)
{
	return a < b ? a : b;
}
