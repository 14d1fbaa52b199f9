/*
 * A fast first pass that finds the escapes that could be part of a secret. It is needed because
 * sieve.h recognises a string only if none of its first SIEVE_HEAD bytes is escaped. It finds each
 * escape that could be the first one among those bytes, from the escape's value and its neighbours.
 */
#pragma once

#include "base/slice.h"
#include "base/vector.h"

#include <stdint.h>

/*
 * A zeroed sieve is ready for escape_sieve_add(). Wipe it after use, because it reveals parts of
 * the strings. Each mask has one bit for each offset in the strings, up to SIEVE_HEAD.
 */
struct escape_sieve {
	bool takes_plus;                 /* set this if a "+" may mean a space */
	uint64_t offsets[UINT8_MAX + 1]; /* where some string has this byte */
	uint64_t nameable;               /* where a string has a character that HTML may name */
	uint64_t any_may_follow;         /* where a string ends, or has a multibyte character */
	/*
	 * Two bytes can start a relevant escape only if their entries here have a bit in common. This
	 * rules out most escapes, such as \n, without parsing them.
	 */
	uint8_t as_first[UINT8_MAX + 1], as_second[UINT8_MAX + 1];
	struct byte_sets firsts, seconds; /* the same for vectors, with some more bytes */
	int8_t digits[UINT8_MAX + 1];     /* number_digit() of each byte */
};

void escape_sieve_add(struct escape_sieve *sieve, struct slice string);

/* Call it once, after the last string and before the first text. */
void escape_sieve_close(struct escape_sieve *sieve);

/*
 * Returns the offset of the first relevant escape in [`from`, `to`), or `to` if there is none. An
 * escape that is cut off by the end of the text counts as relevant.
 */
size_t escape_sieve_find(const struct escape_sieve *sieve, struct slice text, size_t from,
                         size_t to);
