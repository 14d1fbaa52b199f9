/*
 * Passes over text in which none of a set of strings can begin, by looking at one word in every
 * few: a string of n bytes holds a word that starts at any one of n - 7 offsets. So the work falls
 * as the shortest string grows, and does not rise with their number.
 */
#pragma once

#include "base/buffer.h"

enum {
	SIEVE_HEAD = 40 /* it looks at no more than so many of a string's first bytes */
};

/* The zero sieve is ready for sieve_add(). What it holds is wiped on release. */
struct sieve {
	struct buffer heads; /* until it is closed */
	size_t shortest, stride;
	uint64_t word_mask;
	uint64_t *bits; /* one for each hash of a word that could be part of a string */
	unsigned hash_width;
};

/* The string may not be empty. */
void sieve_add(struct sieve *sieve, struct slice string);

/* Call it once, after the last string and before the first text. */
void sieve_close(struct sieve *sieve);

void sieve_release(struct sieve *sieve);

size_t sieve_size(const struct sieve *sieve);

/*
 * The first offset from `at` at which a string may begin, even one that the text's end cuts short.
 * The next `stride` offsets from there are all in doubt.
 */
size_t sieve_skip(const struct sieve *sieve, struct slice text, size_t at);
