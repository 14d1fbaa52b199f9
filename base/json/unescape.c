/* Decodes the escapes in a JSON string. */
#include "base/codec/encoding.h"
#include "base/json/reader.h"
#include "base/text/number.h"

enum {
	REPLACEMENT = 0xfffd
};

/* Takes a \uXXXX. */
static uint32_t take_unit(struct slice *text)
{
	uint64_t unit;
	bool is_valid = number_parse_hex(slice_head(slice_skip(*text, 2), 4), UINT16_MAX, &unit);

	*text = slice_skip(*text, 6);
	return is_valid ? (uint32_t)unit : REPLACEMENT;
}

static uint32_t take_code_point(struct slice *text)
{
	uint32_t high = take_unit(text);
	struct slice after = *text;

	if (!utf16_is_high(high))
		return utf16_is_low(high) ? REPLACEMENT : high;
	uint32_t low = slice_starts_with(after, SLICE("\\u")) ? take_unit(&after) : 0;
	if (!utf16_is_low(low))
		return REPLACEMENT;
	*text = after;
	return utf16_join(high, low);
}

static void take_escape(struct buffer *out, struct slice *text)
{
	static const struct slice letters = SLICE_INIT("bfnrt"), meanings = SLICE_INIT("\b\f\n\r\t");
	struct slice escaped = slice_head(slice_skip(*text, 1), 1);
	size_t index = slice_find(letters, escaped);

	if (slice_equal(escaped, SLICE("u"))) {
		utf8_encode(out, take_code_point(text));
		return;
	}
	buffer_add(out, index < letters.length ? slice_make(meanings.data + index, escaped.length)
	                                       : escaped);
	*text = slice_skip(*text, 2);
}

void json_unescape(struct buffer *out, struct slice text)
{
	while (text.length && !out->overflowed) {
		struct slice plain = slice_head(text, slice_find(text, SLICE("\\")));
		size_t room = out->limit - buffer_length(out);

		/* In two parts, so that `out` has the start of a text that does not fit. */
		buffer_add(out, slice_head(plain, room));
		buffer_add(out, slice_skip(plain, room));
		text = slice_skip(text, plain.length);
		if (text.length)
			take_escape(out, &text);
	}
}

struct slice json_unescaped(struct slice text, struct arena *arena)
{
	if (!slice_has(text, '\\'))
		return text;

	struct buffer out = buffer_fixed(arena_new(arena, text.length, 1), text.length);
	json_unescape(&out, text);
	return buffer_slice(&out);
}
