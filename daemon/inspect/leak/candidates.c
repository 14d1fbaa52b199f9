#include "daemon/inspect/leak/candidates.h"

#include "base/vector.h"

enum {
	BLOCK = 64 /* bytes, one for each bit of a mask */
};

struct block_masks {
	uint64_t word, begin;
};

/* Shifts the range to the highest signed values, so that one comparison tests it. */
static inline signed_bytes is_between(unsigned_bytes bytes, char first, char last)
{
	return (signed_bytes)(bytes + (uint8_t)(INT8_MAX - last)) >
	       (int8_t)(INT8_MAX - 1 - (last - first));
}

/* Reads one byte more than a block. */
static inline struct block_masks classify(const char *block)
{
	signed_bytes begins[BLOCK / sizeof(signed_bytes)];
	struct block_masks masks = {0};

#pragma GCC unroll 4
	for (size_t i = 0; i < COUNT_OF(begins); i++) {
		unsigned_bytes bytes, next;
		memcpy(&bytes, block + i * sizeof bytes, sizeof bytes);
		memcpy(&next, block + i * sizeof bytes + 1, sizeof next);

		signed_bytes hyphens = bytes == '-';
		begins[i] = hyphens & (next == 'B');
		masks.word |= top_bits(is_between(bytes | 0x20, 'a', 'z') | is_between(bytes, '0', '9') |
		                       (bytes == '_') | hyphens)
		              << i * sizeof bytes;
	}
	if (top_bits(begins[0] | begins[1] | begins[2] | begins[3]))
		masks.begin = top_bits(begins[0]) | top_bits(begins[1]) << 16 | top_bits(begins[2]) << 32 |
		              top_bits(begins[3]) << 48;
	return masks;
}

/* The bits at which CANDIDATE_LENGTH_MIN set bits start. */
static inline uint64_t find_long_runs(uint64_t bits)
{
	bits &= bits >> 1;
	bits &= bits >> 2;
	bits &= bits >> 4;
	bits &= bits >> 8;
	return bits & bits >> (CANDIDATE_LENGTH_MIN - 16);
}

static inline __attribute__((always_inline)) void
visit_blocks(struct slice text, size_t from, size_t to, candidate_visitor *visit, void *context,
             struct block_masks (*classify_block)(const char *))
{
	const size_t end = size_min(to + CANDIDATE_LENGTH_MIN, text.length);
	char padded[BLOCK + 1];
	uint64_t previous = 0;

	for (size_t at = from; at < end; at += BLOCK) {
		const char *block = text.data + at;
		if (text.length - at <= BLOCK)
			block = memcpy(memset(padded, 0, sizeof padded), block, text.length - at);

		struct block_masks masks = classify_block(block);
		/* A word that started in the previous block, which had too little of it to tell. */
		size_t behind = (unsigned)__builtin_clzll(~previous | 1);
		size_t ahead = (unsigned)__builtin_ctzll(~masks.word | UINT64_C(1) << CANDIDATE_LENGTH_MIN);
		if (behind + ahead >= CANDIDATE_LENGTH_MIN && behind && behind < CANDIDATE_LENGTH_MIN &&
		    at - behind < to)
			visit(context, at - behind);

		uint64_t starts = masks.word & ~(masks.word << 1 | previous >> (BLOCK - 1));
		for (uint64_t found = (starts & find_long_runs(masks.word)) | masks.begin; found;
		     found &= found - 1)
			if (at + (unsigned)__builtin_ctzll(found) < to)
				visit(context, at + (unsigned)__builtin_ctzll(found));
		previous = masks.word;
	}
}

#ifdef __x86_64__
/* Like classify(). */
WIDE static inline struct block_masks classify_wide(const char *block)
{
	static const struct byte_sets word = {
		{0x2a, 0x3e, 0x3e, 0x3e, 0x3e, 0x3e, 0x3e, 0x3e, 0x3e, 0x3e, 0x3c, 0x14, 0x14, 0x15, 0x14,
	     0x1c},
		{0, 0, 1, 2, 4, 8, 16, 32},
	};
	struct block_masks masks = {0};

#pragma GCC unroll 2
	for (size_t at = 0; at < BLOCK; at += sizeof(__m256i)) {
		__m256i bytes = wide_load(block + at);
		__m256i begins = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('-')) &
		                 _mm256_cmpeq_epi8(wide_load(block + at + 1), _mm256_set1_epi8('B'));

		masks.word |= wide_positive_bits(wide_find_sets(&word, bytes)) << at;
		masks.begin |= (uint64_t)(uint32_t)_mm256_movemask_epi8(begins) << at;
	}
	return masks;
}

WIDE static void visit_wide(struct slice text, size_t from, size_t to, candidate_visitor *visit,
                            void *context)
{
	visit_blocks(text, from, to, visit, context, classify_wide);
}
#endif

void candidates_visit(struct slice text, size_t from, size_t to, candidate_visitor *visit,
                      void *context)
{
	if (text.length - from < CANDIDATE_LENGTH_MIN)
		return;
#ifdef __x86_64__
	if (text.length - from > BLOCK && vector_has_wide()) {
		visit_wide(text, from, to, visit, context);
		return;
	}
#endif
	visit_blocks(text, from, to, visit, context, classify);
}
