/*
 * A Bloom filter that shows quickly that a short text does not contain a given string. It compares
 * only the string's last eight bytes, which in a placeholder are random.
 */
#pragma once

#include "base/slice.h"

#include <stdint.h>

enum {
	BLOOM_FILTER_WIDTH = 11 /* bits in the hash of a word */
};

struct bloom_filter {
	uint8_t bits[(1 << BLOOM_FILTER_WIDTH) / 8];
};

static inline size_t bloom_filter_hash(const char *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof word);
	return (size_t)(word * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BLOOM_FILTER_WIDTH));
}

/* A long text would set most of the bits anyway, so this sets all of them without reading it. */
static inline void bloom_filter_make(struct bloom_filter *filter, struct slice text)
{
	bool is_long = text.length > 1 << BLOOM_FILTER_WIDTH;

	memset(filter->bits, is_long ? 0xff : 0, sizeof filter->bits);
	for (size_t at = 0; !is_long && at + sizeof(uint64_t) <= text.length; at++) {
		size_t hash = bloom_filter_hash(text.data + at);
		filter->bits[hash / 8] |= (uint8_t)(1 << hash % 8);
	}
}

static inline bool bloom_filter_may_hold(const struct bloom_filter *filter, struct slice string)
{
	if (string.length < sizeof(uint64_t))
		return true;

	size_t hash = bloom_filter_hash(string.data + string.length - sizeof(uint64_t));
	return filter->bits[hash / 8] >> hash % 8 & 1;
}
