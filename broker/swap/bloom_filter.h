/*
 * A summary of one short text, made in one pass, that tells of most strings at a glance that the
 * text does not hold them. It goes by their last eight bytes, which in a placeholder are random.
 */
#pragma once

#include "base/slice.h"

#include <stdint.h>

enum {
	SKETCH_WIDTH = 11 /* bits in the hash of a word */
};

struct sketch {
	uint8_t bits[(1 << SKETCH_WIDTH) / 8];
};

static inline size_t sketch_hash(const char *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof word);
	return (size_t)(word * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SKETCH_WIDTH));
}

/* A long text would set most bits, and so sets them all, unread. */
static inline void sketch_make(struct sketch *sketch, struct slice text)
{
	bool is_long = text.length > 1 << SKETCH_WIDTH;

	memset(sketch->bits, is_long ? 0xff : 0, sizeof sketch->bits);
	for (size_t at = 0; !is_long && at + sizeof(uint64_t) <= text.length; at++) {
		size_t hash = sketch_hash(text.data + at);
		sketch->bits[hash / 8] |= (uint8_t)(1 << hash % 8);
	}
}

static inline bool sketch_may_hold(const struct sketch *sketch, struct slice string)
{
	if (string.length < sizeof(uint64_t))
		return true;

	size_t hash = sketch_hash(string.data + string.length - sizeof(uint64_t));
	return sketch->bits[hash / 8] >> hash % 8 & 1;
}
