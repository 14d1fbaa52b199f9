#include "base/codec/encoding.h"

#include "base/text/number.h"

static const char base64_alphabet[] =
	"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void hex_encode(struct buffer *out, struct slice bytes)
{
	static const char digits[] = "0123456789abcdef";
	char *room = buffer_reserve(out, 2 * bytes.length);

	if (!room)
		return;
	for (size_t i = 0; i < bytes.length; i++) {
		room[2 * i] = digits[(uint8_t)bytes.data[i] >> 4];
		room[2 * i + 1] = digits[bytes.data[i] & 15];
	}
	buffer_commit(out, 2 * bytes.length);
}

static bool hex_pair(struct slice text, uint64_t *byte)
{
	return text.length >= 2 && number_parse_hex(slice_head(text, 2), UINT8_MAX, byte);
}

bool hex_decode(struct buffer *out, struct slice text)
{
	for (uint64_t byte; hex_pair(text, &byte); text = slice_skip(text, 2))
		buffer_add_byte(out, (char)byte);
	return text.length == 0 && !out->overflowed;
}

void base64_encode(struct buffer *out, struct slice bytes)
{
	for (; bytes.length; bytes = slice_skip(bytes, 3)) {
		size_t count = size_min(bytes.length, 3);
		char text[4] = {'=', '=', '=', '='};
		uint32_t group = 0;

		for (size_t i = 0; i < count; i++)
			group |= (uint32_t)(uint8_t)bytes.data[i] << (16 - 8 * i);
		for (size_t i = 0; i <= count; i++)
			text[i] = base64_alphabet[group >> (18 - 6 * i) & 63];
		buffer_add(out, slice_make(text, sizeof text));
	}
}

bool base64_decode(struct buffer *out, struct slice text)
{
	uint32_t bits = 0;
	unsigned bit_count = 0;

	for (int padding = 0; padding < 2 && slice_ends_with(text, SLICE("=")); padding++)
		text.length--;
	for (size_t i = 0; i < text.length; i++) {
		const char *found = text.data[i] ? strchr(base64_alphabet, text.data[i]) : NULL;
		if (!found)
			return false;
		bits = bits << 6 | (uint32_t)(found - base64_alphabet);
		bit_count += 6;
		if (bit_count >= 8) {
			bit_count -= 8;
			buffer_add_byte(out, (char)(bits >> bit_count));
		}
	}
	return bit_count != 6 && !out->overflowed;
}

void percent_encode(struct buffer *out, struct slice bytes, struct slice kept)
{
	static const char digits[] = "0123456789ABCDEF";

	for (size_t i = 0; i < bytes.length; i++) {
		char c = bytes.data[i];
		const char escape[] = {'%', digits[(uint8_t)c >> 4], digits[c & 15]};
		if (ascii_is_letter(c) || ascii_is_digit(c) || slice_has(SLICE("-._~"), c) ||
		    slice_has(kept, c))
			buffer_add_byte(out, c);
		else
			buffer_add(out, slice_make(escape, sizeof escape));
	}
}

void percent_decode(struct buffer *out, struct slice text)
{
	struct slice plain;

	while (slice_cut(&text, '%', &plain)) {
		uint64_t byte;
		buffer_add(out, plain);
		if (hex_pair(text, &byte))
			text = slice_skip(text, 2);
		else
			byte = '%';
		buffer_add_byte(out, (char)byte);
	}
	buffer_add(out, plain);
}

void utf8_encode(struct buffer *out, uint32_t code_point)
{
	static const uint8_t lead[] = {0x00, 0xc0, 0xe0, 0xf0};
	unsigned trailing = code_point < 0x80 ? 0 : code_point < 0x800 ? 1 : 2 + (code_point > 0xffff);

	buffer_add_byte(out, (char)(lead[trailing] | code_point >> (6 * trailing)));
	while (trailing--)
		buffer_add_byte(out, (char)(0x80 | (code_point >> (6 * trailing) & 0x3f)));
}

size_t utf8_decode(struct slice bytes, uint32_t *code_point)
{
	static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};

	if (bytes.length == 0)
		return 0;
	uint8_t first = (uint8_t)bytes.data[0];
	size_t length = first < 0x80 ? 1 : first < 0xc0 ? 0 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
	if (length == 0 || length > bytes.length || first >= 0xf8)
		return 0;

	uint32_t value = length == 1 ? first : first & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes.data[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (bytes.data[i] & 0x3f);
	}
	*code_point = value;
	bool surrogate = value >= 0xd800 && value <= 0xdfff;
	return value < least[length] || value > 0x10ffff || surrogate ? 0 : length;
}

size_t printable_length(struct slice bytes)
{
	uint32_t c = 0;
	size_t length = utf8_decode(bytes, &c);
	bool control = c < 0x20 || (c >= 0x7f && c < 0xa0);
	bool reorders = c == 0x61c || c == 0x200e || c == 0x200f || (c >= 0x2028 && c <= 0x202e) ||
	                (c >= 0x2066 && c <= 0x2069);

	return control || reorders ? 0 : length;
}

void printable_encode(struct buffer *out, struct slice bytes)
{
	while (bytes.length) {
		size_t length = printable_length(bytes);
		if (length) {
			buffer_add(out, slice_head(bytes, length));
		} else {
			buffer_add_text(out, "\\x");
			hex_encode(out, slice_head(bytes, 1));
		}
		bytes = slice_skip(bytes, length ? length : 1);
	}
}
