/*
 * broker/scrub/sieve.h recognises only strings whose first bytes stand unescaped. This finds the
 * escapes that could be the first among those bytes, by what they stand for and the bytes around
 * them.
 */
#pragma once

#include "base/slice.h"

#include <stdint.h>

/*
 * The zero value is ready for escape_sieve_add(). It tells of the strings, so wipe it. Each mask
 * has a bit for each offset in the strings, below SIEVE_HEAD.
 */
struct escape_sieve {
	bool takes_plus;                 /* set it if a "+" may stand for a space */
	uint64_t offsets[UINT8_MAX + 1]; /* where some string has this byte */
	uint64_t nameable;               /* where one has a character that HTML may have a name for */
	uint64_t any_may_follow;         /* where one ends, or has a character of several bytes */
	/*
	 * Two bytes can start such an escape only if they have a bit in common here. That rules out
	 * most, such as \n, without parsing.
	 */
	uint8_t as_first[UINT8_MAX + 1], as_second[UINT8_MAX + 1];
};

void escape_sieve_add(struct escape_sieve *sieve, struct slice string);

/* Call it once, after the last string and before the first text. */
void escape_sieve_close(struct escape_sieve *sieve);

/* The offset of the first such escape in [`from`, `to`), even one cut short by the end; or `to`. */
size_t escape_sieve_find(const struct escape_sieve *sieve, struct slice text, size_t from,
                         size_t to);
