#include "broker/scrub/escape_sieve.h"

#include "base/codec/encoding.h"
#include "broker/scrub/escape.h"
#include "broker/scrub/sieve.h"

static const char starts[ESCAPE_SIEVE_STARTS] = {'\\', '%', '&', '+'};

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

/* Whether an escape at one of these offsets fits the byte after it, and all the bytes before it. */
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

/* In UTF-8. A high surrogate alone decides the first byte of its pair. */
static uint8_t first_byte(uint32_t code_point)
{
	char bytes[4] = {0};
	struct buffer encoded = buffer_fixed(bytes, sizeof bytes);

	if (escape_is_high_surrogate(code_point))
		code_point = escape_join_surrogates(code_point, 0);
	utf8_encode(&encoded, code_point);
	return (uint8_t)bytes[0];
}

static bool is_in_doubt(const struct escape_sieve *sieve, struct slice text, size_t at)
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

static void learn_second_bytes(struct escape_sieve *sieve, size_t kind)
{
	for (unsigned second = 0; second <= UINT8_MAX; second++) {
		struct escape escape = escape_parse(slice_make((char[]){starts[kind], (char)second}, 2));
		sieve->may_be_second[kind][second] =
			starts[kind] == '+' || escape.kind == ESCAPE_INCOMPLETE ||
			(escape.kind == ESCAPE_BYTE && sieve->offsets[escape.value]);
	}
}

void escape_sieve_close(struct escape_sieve *sieve)
{
	for (size_t kind = 0; kind < COUNT_OF(starts); kind++)
		learn_second_bytes(sieve, kind);
}

size_t escape_sieve_find(const struct escape_sieve *sieve, struct slice text, size_t from,
                         size_t to)
{
	const char *end = text.data + to, *last = text.data + text.length - 1;

	for (size_t kind = 0; kind < COUNT_OF(starts) - !sieve->takes_plus; kind++) {
		const bool *may_be_second = sieve->may_be_second[kind];
		const char start = starts[kind];
		for (const char *at = text.data + from; (at = memchr(at, start, (size_t)(end - at)));
		     at++) {
			if ((at == last || may_be_second[(uint8_t)at[1]]) &&
			    is_in_doubt(sieve, text, (size_t)(at - text.data))) {
				end = at;
				break;
			}
		}
	}
	return (size_t)(end - text.data);
}
