/* Decodes the escapes in a JSON string. */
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

	if (high < 0xd800 || high > 0xdfff)
		return high;
	uint32_t low = slice_starts_with(after, SLICE("\\u")) ? take_unit(&after) : 0;
	if (high > 0xdbff || low < 0xdc00 || low > 0xdfff)
		return REPLACEMENT;
	*text = after;
	return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
}

static void add_utf8(struct buffer *out, uint32_t c)
{
	static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
	unsigned more = c < 0x80 ? 0 : c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;

	buffer_add_byte(out, (char)(leads[more] | c >> 6 * more));
	while (more--)
		buffer_add_byte(out, (char)(0x80 | (c >> 6 * more & 0x3f)));
}

static void take_escape(struct buffer *out, struct slice *text)
{
	static const struct slice letters = SLICE_INIT("bfnrt"), meanings = SLICE_INIT("\b\f\n\r\t");
	struct slice escaped = slice_head(slice_skip(*text, 1), 1);
	size_t index = slice_find(letters, escaped);

	if (slice_equal(escaped, SLICE("u"))) {
		add_utf8(out, take_code_point(text));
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
