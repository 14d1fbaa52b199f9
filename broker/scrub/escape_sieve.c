#include "broker/scrub/escape_sieve.h"

#include "base/codec/encoding.h"
#include "base/text/number.h"
#include "broker/scrub/escape.h"
#include "broker/scrub/sieve.h"

enum {
	BLOCK = 64 /* bytes, one for each bit of a mask */
};

void escape_sieve_add(struct escape_sieve *sieve, struct slice string)
{
	size_t length = size_min(string.length, SIEVE_HEAD);

	for (size_t at = 0; at < length; at++) {
		size_t nameable_length = escape_nameable_length(slice_skip(string, at));
		uint64_t bit = (uint64_t)1 << at;

		sieve->offsets[(uint8_t)string.data[at]] |= bit;
		sieve->nameable |= nameable_length ? bit : 0;
		sieve->any_may_follow |= nameable_length > 1 || at == length - 1 ? bit : 0;
	}
}

/*
 * Whether the escape at `at` could be at one of these offsets in a string, judging by the byte
 * after it and all the bytes before it.
 */
static bool fits(const struct escape_sieve *sieve, uint64_t offsets, struct slice text, size_t at,
                 size_t width)
{
	if (offsets && at + width < text.length) {
		uint8_t next = (uint8_t)text.data[at + width];
		if (!escape_starts_with(next) && next != '+')
			offsets &= sieve->offsets[next] >> 1 | sieve->any_may_follow;
	}
	while (offsets && !(offsets & 1) && at)
		offsets = offsets >> 1 & sieve->offsets[(uint8_t)text.data[--at]];
	return offsets & 1;
}

/*
 * Returns the code point's first byte in UTF-8. A high surrogate determines that byte for its pair.
 */
static uint8_t first_byte(uint32_t code_point)
{
	char bytes[4] = {0};
	struct buffer encoded = buffer_fixed(bytes, sizeof bytes);

	if (utf16_is_high(code_point))
		code_point = utf16_join(code_point, 0);
	utf8_encode(&encoded, code_point);
	return (uint8_t)bytes[0];
}

__attribute__((noinline)) static bool any_escape_fits(const struct escape_sieve *sieve,
                                                      struct slice text, size_t at)
{
	if (text.data[at] == '+')
		return fits(sieve, sieve->offsets[' '], text, at, 1);

	struct escape escape = escape_parse(slice_skip(text, at));
	switch (escape.kind) {
	case ESCAPE_BYTE:
		return fits(sieve, sieve->offsets[escape.value], text, at, escape.width);
	case ESCAPE_CODE_POINT:
		return fits(sieve, sieve->offsets[first_byte(escape.value)], text, at, escape.width);
	case ESCAPE_NAMED:
		return fits(sieve, sieve->nameable, text, at, escape.width);
	default:
		return escape.kind == ESCAPE_INCOMPLETE;
	}
}

/* Some texts consist of escapes such as %2F, so those are read here, without the parser. */
static bool could_be_in_string(const struct escape_sieve *sieve, struct slice text, size_t at)
{
	if (text.data[at] == '%' && at + 2 < text.length) {
		int8_t high = sieve->digits[(uint8_t)text.data[at + 1]];
		int8_t low = sieve->digits[(uint8_t)text.data[at + 2]];
		if (high >= 0 && low >= 0) {
			uint64_t offsets = sieve->offsets[high * 16 + low];
			return offsets && fits(sieve, offsets, text, at, 3);
		}
	}
	/* Source code is full of "&name", which can stand only after a byte of a string, or first. */
	if (text.data[at] == '&' && at && at + ESCAPE_MAX < text.length && text.data[at + 1] != '#' &&
	    !(sieve->nameable & (sieve->offsets[(uint8_t)text.data[at - 1]] << 1 | 1)))
		return false;
	return any_escape_fits(sieve, text, at);
}

void escape_sieve_close(struct escape_sieve *sieve)
{
	static const char starts[] = {'\\', '%', '&', '+'};

	for (unsigned byte = 0; byte <= UINT8_MAX; byte++)
		sieve->digits[byte] = (int8_t)number_digit((char)byte);
	for (size_t kind = 0; kind < COUNT_OF(starts) - !sieve->takes_plus; kind++) {
		uint8_t bit = (uint8_t)(1U << kind);

		sieve->as_first[(uint8_t)starts[kind]] = bit;
		for (unsigned second = 0; second <= UINT8_MAX; second++) {
			struct escape escape =
				escape_parse(slice_make((char[]){starts[kind], (char)second}, 2));
			/* A zero also stands for the end of the text. */
			if (starts[kind] == '+' || second == 0 || escape.kind == ESCAPE_INCOMPLETE ||
			    (escape.kind == ESCAPE_BYTE && sieve->offsets[escape.value]))
				sieve->as_second[second] |= bit;
		}
	}
	for (unsigned byte = 0; byte <= UINT8_MAX; byte++) {
		sieve->firsts.by_low[byte % 16] |= sieve->as_first[byte];
		sieve->firsts.by_high[byte / 16] |= sieve->as_first[byte];
		sieve->seconds.by_low[byte % 16] |= sieve->as_second[byte];
		sieve->seconds.by_high[byte / 16] |= sieve->as_second[byte];
	}
}

/*
 * A bit for each byte of the block that is a backslash, or is in the range from "%" to "&" or "+".
 * It leaves out \n and \t, which are most of the escapes in a prompt, and so reads one byte more.
 */
static inline uint64_t find_starts(const struct escape_sieve *sieve, const char *block)
{
	const char last = sieve->takes_plus ? '+' : '&';
	signed_bytes found[BLOCK / sizeof(signed_bytes)];

#pragma GCC unroll 4
	for (size_t i = 0; i < COUNT_OF(found); i++) {
		unsigned_bytes bytes, next;
		memcpy(&bytes, block + i * sizeof bytes, sizeof bytes);
		memcpy(&next, block + i * sizeof bytes + 1, sizeof next);

		/* Shift the range to the highest signed values, so that one comparison tests it. */
		signed_bytes moved = (signed_bytes)(bytes + (uint8_t)(INT8_MAX - last));
		found[i] = (moved > (int8_t)(INT8_MAX - 1 - (last - '%'))) |
		           ((bytes == '\\') & ~((next == 'n') | (next == 't')));
	}
	if (!top_bits(found[0] | found[1] | found[2] | found[3]))
		return 0;
	return top_bits(found[0]) | top_bits(found[1]) << 16 | top_bits(found[2]) << 32 |
	       top_bits(found[3]) << 48;
}

static inline __attribute__((always_inline)) size_t
find_in_blocks(const struct escape_sieve *sieve, struct slice text, size_t from, size_t to,
               uint64_t (*find_in_block)(const struct escape_sieve *, const char *))
{
	const size_t blocks_end = size_min(to, text.length - size_min(text.length, BLOCK));
	char padded[BLOCK + 1] = {0}; /* for the text's last block */

	for (; from < to; from += BLOCK) {
		uint64_t found = 0;
		while (from < blocks_end && !(found = find_in_block(sieve, text.data + from)))
			from += BLOCK;

		const char *block = text.data + from;
		if (!found && from < to) {
			block = memcpy(padded, block, text.length - from);
			found = find_in_block(sieve, block);
		}
		for (; found; found &= found - 1) {
			size_t i = (unsigned)__builtin_ctzll(found);
			if (sieve->as_first[(uint8_t)block[i]] & sieve->as_second[(uint8_t)block[i + 1]] &&
			    could_be_in_string(sieve, text, from + i))
				return size_min(from + i, to);
		}
	}
	return to;
}

#ifdef __x86_64__
/* Like find_starts(), but it also leaves out most starts that the next byte rules out. */
WIDE static inline uint64_t find_starts_wide(const struct escape_sieve *sieve, const char *block)
{
	uint64_t found = 0;

#pragma GCC unroll 2
	for (size_t at = 0; at < BLOCK; at += sizeof(__m256i))
		found |= wide_positive_bits(wide_find_sets(&sieve->firsts, wide_load(block + at)) &
		                            wide_find_sets(&sieve->seconds, wide_load(block + at + 1)))
		         << at;
	return found;
}

WIDE static size_t find_wide(const struct escape_sieve *sieve, struct slice text, size_t from,
                             size_t to)
{
	return find_in_blocks(sieve, text, from, to, find_starts_wide);
}
#endif

/* A short text takes the narrow path, so tests cover that on any processor. */
size_t escape_sieve_find(const struct escape_sieve *sieve, struct slice text, size_t from,
                         size_t to)
{
#ifdef __x86_64__
	if (from + (size_t)2 * BLOCK < text.length && vector_has_wide())
		return find_wide(sieve, text, from, to);
#endif
	return find_in_blocks(sieve, text, from, to, find_starts);
}
