/* Skips quickly over text that needs no escaping in a JSON string or a field. */
#pragma once

#include "base/slice.h"

#include <endian.h>
#include <stdint.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define PLAIN_EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* How many bytes at the front are printable ASCII other than a quote or a backslash. */
static inline __attribute__((always_inline)) size_t plain_length(struct slice text)
{
	size_t length = 0;

#ifdef __SSE2__
	/* The comparison is signed, so a byte past ASCII is too small as well. */
	for (__m128i bytes; length + sizeof bytes <= text.length; length += sizeof bytes) {
		memcpy(&bytes, text.data + length, sizeof bytes);

		int special = _mm_movemask_epi8(
			_mm_cmplt_epi8(bytes, _mm_set1_epi8(' ')) | _mm_cmpeq_epi8(bytes, _mm_set1_epi8(0x7f)) |
			_mm_cmpeq_epi8(bytes, _mm_set1_epi8('"')) | _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));
		if (special)
			return length + (size_t)__builtin_ctz((unsigned)special);
	}
#endif
	/*
	 * One of these terms sets the top bit of the first special byte, and none sets an earlier one.
	 */
	for (uint64_t word; length + sizeof word <= text.length; length += sizeof word) {
		memcpy(&word, text.data + length, sizeof word);
		word = le64toh(word);

		uint64_t special = (word | (word + PLAIN_EACH_BYTE(1)) | (word - PLAIN_EACH_BYTE(' ')) |
		                    ((word ^ PLAIN_EACH_BYTE('"')) - PLAIN_EACH_BYTE(1)) |
		                    ((word ^ PLAIN_EACH_BYTE('\\')) - PLAIN_EACH_BYTE(1))) &
		                   PLAIN_EACH_BYTE(0x80);
		if (special)
			return length + (size_t)__builtin_ctzll(special) / 8;
	}
	for (; length < text.length; length++) {
		uint8_t c = (uint8_t)text.data[length];

		if (c < ' ' || c >= 0x7f || c == '"' || c == '\\')
			break;
	}
	return length;
}
