/* What the fuzz targets share. NAME.c defines fuzz_one(), and its first lines say what must hold.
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

/* After a declaration: the product calls this in place of `name`, which meson.build must list. */
#define REPLACES(name) __asm__("__wrap_" #name)
#define ORIGINAL(name) __asm__("__real_" #name)

/* Both last until fuzz_one() returns. */
extern struct arena fuzz_arena;
struct buffer *fuzz_buffer(void);

/* Follows from the input, so a seed holds only the protocol's own bytes. */
extern struct chance fuzz_chance;

/* A copy in a block of just its size, so that ASan sees a read past it. It lasts likewise. */
struct slice fuzz_copy(struct slice bytes);

/* How many of `left` bytes arrive next: all, or with `in_pieces` at least one. */
size_t fuzz_arrival(size_t left, bool in_pieces);

/* Takes what stands before the next "~~", which divides an input into parts. */
struct slice fuzz_part(struct slice *input);

static inline bool fuzz_holds(struct slice bytes, struct slice part)
{
	return slice_find(bytes, part) < bytes.length;
}

static inline bool fuzz_same(const struct buffer *a, const struct buffer *b)
{
	return slice_equal(buffer_slice(a), buffer_slice(b));
}

/* Passes all of `input` through the filter, and frees that. */
enum reason fuzz_filter(struct filter *filter, struct slice input, bool in_pieces,
                        struct buffer *out);

/* NULL if the text is no policy. */
struct policy *fuzz_load(struct slice text, struct error *error);
