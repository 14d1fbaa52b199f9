/* Vectors of 16 bytes, which every supported processor has. */
#pragma once

#include "base/macros.h"

#include <endian.h>
#include <stdint.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

typedef uint8_t unsigned_bytes __attribute__((vector_size(16)));
typedef int8_t signed_bytes __attribute__((vector_size(16)));

/* Collects the top bit of each byte. The first byte gives the lowest bit of the result. */
static inline uint64_t top_bits(signed_bytes bytes)
{
#ifdef __SSE2__
	return (unsigned)_mm_movemask_epi8((__m128i)bytes);
#else
	uint64_t words[2], bits = 0;

	memcpy(words, &bytes, sizeof words);
	for (size_t i = 0; i < COUNT_OF(words); i++)
		bits |= (le64toh(words[i]) & 0x8080808080808080U) * 0x0002040810204081U >> 56 << 8 * i;
	return bits;
#endif
}
