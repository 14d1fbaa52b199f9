/*
 * A fast first pass that skips text in which none of a set of strings can begin. A string of n
 * bytes contains n - 7 overlapping words of eight bytes, so it is enough to hash one word of the
 * text in every n - 7. The work falls as the shortest string grows, and does not depend on their
 * number.
 */
#pragma once

#include "base/buffer.h"

enum {
	SIEVE_HEAD = 40 /* the sieve uses at most this many of a string's first bytes */
};

/* A zeroed sieve is ready for sieve_add(). sieve_release() wipes it. */
struct sieve {
	struct buffer heads; /* the strings' first bytes, kept until sieve_close() */
	size_t shortest, stride;
	uint64_t word_mask;
	uint64_t *bits; /* one for each hash of a word that could be part of a string */
	unsigned hash_width;
};

/* The string must not be empty. */
void sieve_add(struct sieve *sieve, struct slice string);

/* Call it once, after the last string and before the first text. */
void sieve_close(struct sieve *sieve);

void sieve_release(struct sieve *sieve);

size_t sieve_size(const struct sieve *sieve);

/*
 * Returns the first offset from `at` where a string may begin, including a string that the end of
 * the text cuts off. The caller must check `stride` offsets from there.
 */
size_t sieve_skip(const struct sieve *sieve, struct slice text, size_t at);
