/* Vectors of 16 bytes, which every supported processor has, and of 32 where there is AVX2. */
#pragma once

#include "base/macros.h"

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#ifdef __SSE2__
#include <immintrin.h>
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

/* Sets of bytes, one for each bit. A byte is in a set if the entries for both of its halves are. */
struct byte_sets {
	uint8_t by_low[16], by_high[16];
};

#ifdef __x86_64__
/* Marks a function that may be called only if vector_has_wide(). */
#define WIDE __attribute__((target("avx2,bmi")))

static inline bool vector_has_wide(void)
{
	return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi");
}

WIDE static inline __m256i wide_load(const void *bytes)
{
	return _mm256_loadu_si256(bytes);
}

/* Returns, for each byte, the bits of the sets that it is in. */
WIDE static inline __m256i wide_find_sets(const struct byte_sets *sets, __m256i bytes)
{
	const __m256i half = _mm256_set1_epi8(15);
	__m256i by_low = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)sets->by_low));
	__m256i by_high = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)sets->by_high));

	return _mm256_shuffle_epi8(by_low, bytes & half) &
	       _mm256_shuffle_epi8(by_high, _mm256_srli_epi16(bytes, 4) & half);
}

/* Returns a bit for each byte that is above zero, as a signed number. */
WIDE static inline uint64_t wide_positive_bits(__m256i bytes)
{
	return (uint32_t)_mm256_movemask_epi8(_mm256_cmpgt_epi8(bytes, _mm256_setzero_si256()));
}
#endif
