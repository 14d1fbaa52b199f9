#include "base/text/text.h"

#include "base/codec/encoding.h"
#include "base/reader.h"

static uint32_t read_unit(struct reader *reader, bool little_endian)
{
	uint16_t unit = (uint16_t)reader_number(reader, 2);

	return little_endian ? __builtin_bswap16(unit) : unit;
}

static bool decode_utf16(struct buffer *out, struct slice bytes, bool little_endian)
{
	struct reader reader = reader_of(bytes);

	while (reader.rest.length && !reader.failed) {
		uint32_t code_point = read_unit(&reader, little_endian);

		if (utf16_is_low(code_point))
			return false;
		if (utf16_is_high(code_point)) {
			uint32_t low = read_unit(&reader, little_endian);
			if (!utf16_is_low(low))
				return false;
			code_point = utf16_join(code_point, low);
		}
		utf8_encode(out, code_point);
	}
	return !reader.failed && !out->overflowed;
}

bool text_decode(struct buffer *out, struct slice bytes)
{
	if (slice_take_prefix(&bytes, SLICE("\xff\xfe")))
		return decode_utf16(out, bytes, true);
	if (slice_take_prefix(&bytes, SLICE("\xfe\xff")))
		return decode_utf16(out, bytes, false);
	slice_take_prefix(&bytes, SLICE("\xef\xbb\xbf"));
	buffer_add(out, bytes);
	return !out->overflowed;
}
