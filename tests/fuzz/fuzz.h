/*
 * Helpers for all fuzz targets. Each target NAME.c defines fuzz_one(), and its first comment says
 * what must hold.
 */
#pragma once

#include "base/arena.h"
#include "broker/filter.h"
#include "policy/file/load.h"
#include "tests/unit/chance.h"

void fuzz_one(struct slice input);

/* Ends the process, so that libFuzzer saves the input. */
#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

/* Put this after a declaration to replace `name` in the product. meson.build must list `name`. */
#define REPLACES(name) __asm__("__wrap_" #name)
#define ORIGINAL(name) __asm__("__real_" #name)

/* Both last until fuzz_one() returns. */
extern struct arena fuzz_arena;
struct buffer *fuzz_buffer(void);

/* Random numbers seeded from the input, so that a seed file needs only the protocol's bytes. */
extern struct chance fuzz_chance;

/* Copies into an exact-size block, so that ASan sees overreads. It lasts as fuzz_arena does. */
struct slice fuzz_copy(struct slice bytes);

/*
 * Returns how many of `left` bytes arrive next: all, or with `in_pieces` a random number above 0.
 */
size_t fuzz_arrival(size_t left, bool in_pieces);

/* Removes and returns the text before the next "~~", which divides an input into parts. */
struct slice fuzz_part(struct slice *input);

static inline bool fuzz_holds(struct slice bytes, struct slice part)
{
	return slice_find(bytes, part) < bytes.length;
}

static inline bool fuzz_same(const struct buffer *a, const struct buffer *b)
{
	return slice_equal(buffer_slice(a), buffer_slice(b));
}

/* Passes all of `input` through the filter, and frees the filter. */
enum reason fuzz_filter(struct filter *filter, struct slice input, bool in_pieces,
                        struct buffer *out);

/* Returns NULL if the text is not a valid policy. */
struct policy *fuzz_load(struct slice text, struct error *error);
