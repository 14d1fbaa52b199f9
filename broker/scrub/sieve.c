#include "broker/scrub/sieve.h"

#include "base/memory.h"

#include <stdlib.h>

enum {
	WORD = sizeof(uint64_t),
	STRIDE_MAX = SIEVE_HEAD - WORD,
	/* About one word in this many is a false positive, until the table reaches its largest size. */
	BITS_FOR_A_WORD = 128,
	HASH_WIDTH_LEAST = 9,
	HASH_WIDTH_MOST = 23,
};

void sieve_add(struct sieve *sieve, struct slice string)
{
	if (!sieve->shortest)
		sieve->heads = (struct buffer){.limit = SIZE_MAX / 2, .sensitive = true};
	if (!sieve->shortest || string.length < sieve->shortest)
		sieve->shortest = string.length;

	char *head = memory_require(buffer_reserve(&sieve->heads, SIEVE_HEAD));
	memset(head, 0, SIEVE_HEAD);
	memcpy(head, string.data, size_min(string.length, SIEVE_HEAD));
	buffer_commit(&sieve->heads, SIEVE_HEAD);
}

/* Fibonacci hashing: the top bits of the product depend on every byte. */
static size_t hash_word(const struct sieve *sieve, const char *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, WORD);
	return (size_t)((word & sieve->word_mask) * 0x9e3779b97f4a7c15U >> (64 - sieve->hash_width));
}

size_t sieve_size(const struct sieve *sieve)
{
	return ((size_t)1 << sieve->hash_width) / 8;
}

void sieve_close(struct sieve *sieve)
{
	struct slice heads = buffer_slice(&sieve->heads);
	size_t width = size_min(sieve->shortest / 2 + 1, WORD);

	memset(&sieve->word_mask, UINT8_MAX, width);
	sieve->stride = heads.length ? size_min(sieve->shortest - width + 1, STRIDE_MAX) : STRIDE_MAX;
	sieve->hash_width = HASH_WIDTH_LEAST;
	while (sieve->hash_width < HASH_WIDTH_MOST &&
	       8 * sieve_size(sieve) < heads.length / SIEVE_HEAD * sieve->stride * BITS_FOR_A_WORD)
		sieve->hash_width++;
	sieve->bits = memory_new(sieve_size(sieve), 1);

	for (size_t head = 0; head < heads.length; head += SIEVE_HEAD) {
		for (size_t offset = 0; offset < sieve->stride; offset++) {
			size_t hash = hash_word(sieve, heads.data + head + offset);
			sieve->bits[hash / 64] |= (uint64_t)1 << hash % 64;
		}
	}
	buffer_release(&sieve->heads);
}

void sieve_release(struct sieve *sieve)
{
	buffer_release(&sieve->heads);
	if (sieve->bits)
		explicit_bzero(sieve->bits, sieve_size(sieve));
	free(sieve->bits);
	*sieve = (struct sieve){0};
}

size_t sieve_skip(const struct sieve *sieve, struct slice text, size_t at)
{
	const size_t stride = sieve->stride, needed = stride - 1 + WORD;
	const uint64_t *bits = sieve->bits;

	if (at + needed > text.length)
		return at;
	do {
		size_t hash = hash_word(sieve, text.data + stride - 1 + at);
		if (bits[hash / 64] & (uint64_t)1 << hash % 64)
			break;
		at += stride;
	} while (at <= text.length - needed);
	return at;
}
