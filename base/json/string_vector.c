/*
 * Each processor supplies a few operations on vectors. The rest is shared, and works on masks that
 * have one bit for each byte of a block, with the first byte in the lowest bit.
 */
#include "base/json/string_vector.h"

#include <stdint.h>

#if defined(__x86_64__)
#include <immintrin.h>

#define VECTOR_TARGET __attribute__((target("avx2,bmi")))
#define VECTOR_INLINE static inline __attribute__((always_inline)) VECTOR_TARGET

typedef int8_t vector __attribute__((vector_size(32)));

/* The mask of the bytes of `block` for which `test`, an expression in the vector `v`, is true. */
#define MASK(block, test) join(PART(block, 0, test), PART(block, 1, test))

VECTOR_INLINE uint64_t join(vector first, vector second)
{
	return (uint32_t)_mm256_movemask_epi8((__m256i)first) |
	       (uint64_t)(uint32_t)_mm256_movemask_epi8((__m256i)second) << 32;
}

/* Replaces each ASCII byte by the entry for its low four bits. Other bytes become some entry or 0.
 */
VECTOR_INLINE vector look_up(const char table[16], vector bytes)
{
	return (vector)_mm256_shuffle_epi8(
		_mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table)), (__m256i)bytes);
}

VECTOR_INLINE vector at_least(vector bytes, char lowest)
{
	return (vector)_mm256_max_epu8((__m256i)bytes, _mm256_set1_epi8(lowest));
}

bool string_vector_is_supported(void)
{
	return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi");
}

#elif defined(__AARCH64EL__)
#include <arm_neon.h>
#include <sys/auxv.h>

#define VECTOR_TARGET
#define VECTOR_INLINE static inline __attribute__((always_inline))

typedef int8_t vector __attribute__((vector_size(16)));

#define MASK(block, test)                                                                          \
	join(PART(block, 0, test), PART(block, 1, test), PART(block, 2, test), PART(block, 3, test))

VECTOR_INLINE uint64_t join(vector first, vector second, vector third, vector fourth)
{
	const uint8x16_t bits = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
	uint8x16_t sums = vpaddq_u8(vpaddq_u8((uint8x16_t)first & bits, (uint8x16_t)second & bits),
	                            vpaddq_u8((uint8x16_t)third & bits, (uint8x16_t)fourth & bits));

	return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
}

VECTOR_INLINE vector look_up(const char table[16], vector bytes)
{
	return (vector)vqtbl1q_u8(vld1q_u8((const uint8_t *)table), (uint8x16_t)(bytes & 15));
}

VECTOR_INLINE vector at_least(vector bytes, char lowest)
{
	return (vector)vmaxq_u8((uint8x16_t)bytes, vdupq_n_u8((uint8_t)lowest));
}

bool string_vector_is_supported(void)
{
	return getauxval(AT_HWCAP) & HWCAP_ASIMD;
}
#endif

#ifdef MASK

#define PART(block, index, test)                                                                   \
	__extension__({                                                                                \
		vector v;                                                                                  \
		memcpy(&v, (block) + (index) * sizeof v, sizeof v);                                        \
		(vector)(test);                                                                            \
	})

/* Comparisons are signed, so the bytes from 0x80 to 0xff keep their order but are below ASCII. */
#define BYTE(value) ((int8_t)(value))

/*
 * The bytes that may follow a backslash, by their low four bits. The quote is moved from 2 to 3, to
 * make room for `r`. There is no room for `b`, and `u` needs more checks.
 */
static const char common_escapes[16] = {
	[2] = 'r', [3] = '"', [4] = 't', [6] = 'f', [12] = '\\', [14] = 'n', [15] = '/',
};

VECTOR_INLINE uint64_t find_common_escapes(const char *block)
{
	return MASK(block, look_up(common_escapes, at_least(v, '"' + 1)) == v);
}

/*
 * Returns the bytes that follow a backslash which is not itself escaped. `*carry` is 1 if the first
 * byte is such a byte, and is set for the next block.
 */
VECTOR_INLINE uint64_t find_escaped(const char *block, uint64_t *carry)
{
	const uint64_t odd = UINT64_C(0xaaaaaaaaaaaaaaaa);
	uint64_t backslashes = MASK(block, v == '\\') & ~*carry;
	/*
	 * In each run of backslashes, this marks the first, the third and so on, and the byte after a
	 * run of odd length. The borrow of the subtraction inverts the pattern of odd bits in those
	 * runs that start at an even position.
	 */
	uint64_t marks = ((backslashes << 1 | odd) - backslashes) ^ odd;
	uint64_t escaped = marks ^ (backslashes | *carry);

	*carry = (marks & backslashes) >> 63;
	return escaped;
}

/* What is known of a block that starts between two characters. */
struct findings {
	uint64_t invalid;
	uint64_t unfinished; /* where a character or an escape starts that ends in the next block */
};

/* The last `count` positions of a block. */
static inline uint64_t last(unsigned count)
{
	return ~(UINT64_MAX >> count);
}

VECTOR_INLINE void check_rare_escapes(const char *block, uint64_t rare, struct findings *findings)
{
	uint64_t u = rare & MASK(block, v == 'u');
	uint64_t digits = MASK(block, ((v > '/') & (v < ':')) | (((v | 32) > '`') & ((v | 32) < 'g')));

	findings->invalid |= rare & ~u & ~MASK(block, v == 'b');
	findings->invalid |= (u << 1 | u << 2 | u << 3 | u << 4) & ~digits;
	findings->unfinished |= (u & last(4)) >> 1;
}

/* RFC 3629, 4. `high` has the bytes that are not ASCII. */
VECTOR_INLINE void check_utf8(const char *block, uint64_t high, struct findings *findings)
{
	/* The first bytes of characters of at least two, three and four bytes. */
	uint64_t two = high & MASK(block, v > BYTE(0xc1));
	uint64_t three = high & MASK(block, v > BYTE(0xdf));
	uint64_t four = 0;

	if (three) {
		uint64_t from_a0 = MASK(block, v > BYTE(0x9f));

		findings->invalid |= MASK(block, v == BYTE(0xe0)) << 1 & ~from_a0;
		findings->invalid |= MASK(block, v == BYTE(0xed)) << 1 & from_a0;
		four = high & MASK(block, v > BYTE(0xef));
	}
	if (four) {
		uint64_t from_90 = MASK(block, v > BYTE(0x8f));

		findings->invalid |= MASK(block, v == BYTE(0xf0)) << 1 & ~from_90;
		findings->invalid |= MASK(block, v == BYTE(0xf4)) << 1 & from_90;
		findings->invalid |= four & MASK(block, v > BYTE(0xf4));
	}
	uint64_t continuations = high & ~MASK(block, v > BYTE(0xbf));
	findings->invalid |= (two << 1 | three << 2 | four << 3) ^ continuations;
	findings->invalid |= high & ~two & ~continuations;
	findings->unfinished |= (two & last(1)) | (three & last(2)) | (four & last(3));
}

/*
 * Checks everything in a block that starts between two characters. Returns the length of the whole
 * characters before the closing quote or the block's end, or 0 if something there is invalid.
 */
static __attribute__((noinline)) VECTOR_TARGET size_t check_block(const char *block,
                                                                  bool checks_utf8)
{
	uint64_t carry = 0, escaped = find_escaped(block, &carry);
	uint64_t quotes = MASK(block, v == '"') & ~escaped;
	uint64_t rare = escaped ? escaped & ~find_common_escapes(block) : 0;
	uint64_t high = MASK(block, v < 0);
	struct findings findings = {~MASK(block, v > ' ' - 1) & ~high, carry << 63};

	if (rare)
		check_rare_escapes(block, rare, &findings);
	if (high && checks_utf8)
		check_utf8(block, high, &findings);
	/* Up to and including the first quote, or all if there is none. */
	if (findings.invalid & (quotes ^ (quotes - 1)))
		return 0;

	uint64_t ends = quotes | findings.unfinished;
	return ends ? (size_t)__builtin_ctzll(ends) : STRING_VECTOR_BLOCK;
}

/*
 * Skips blocks of ASCII with common escapes, up to the first character that is something else or
 * that is in no whole block. `last_block` is the last place where a whole block can start.
 */
VECTOR_INLINE const char *skip_common(const char *at, const char *last_block)
{
	uint64_t carry = 0;

	for (; at <= last_block; at += STRING_VECTOR_BLOCK) {
		uint64_t escaped = find_escaped(at, &carry);
		/* Exchanging the quote and the space lets one comparison exclude quotes and controls. */
		uint64_t plain = MASK(at, (v ^ ('"' ^ ' ')) > ' ');
		uint64_t good = plain ^ ((plain ^ find_common_escapes(at)) & escaped);

		if (good != UINT64_MAX) {
			int first = __builtin_ctzll(~good);
			return at + first - (escaped >> first & 1);
		}
	}
	return at - carry;
}

static VECTOR_TARGET size_t skip(struct slice text, bool checks_utf8)
{
	const char *at = text.data, *last_block = text.data + text.length - STRING_VECTOR_BLOCK;

	for (;;) {
		at = skip_common(at, last_block);
		if (at > last_block || *at == '"')
			break;

		size_t length = check_block(at, checks_utf8);
		if (length == 0)
			break;
		at += length;
	}
	return (size_t)(at - text.data);
}

size_t string_vector_skip(struct slice text, bool checks_utf8)
{
	if (text.length < STRING_VECTOR_BLOCK || !string_vector_is_supported())
		return 0;
	return skip(text, checks_utf8);
}

#else

bool string_vector_is_supported(void)
{
	return false;
}

size_t string_vector_skip(struct slice text, bool checks_utf8)
{
	(void)text;
	(void)checks_utf8;
	return 0;
}

#endif
