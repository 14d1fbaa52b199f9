#include "broker/scrub/escape.h"

#include "base/codec/encoding.h"
#include "base/text/number.h"

#include <ctype.h>

enum {
	CODE_POINT_MAX = 0x10ffff,
	NAME_LEAST = 2,
};

static const struct escape invalid = {.kind = ESCAPE_INVALID},
						   incomplete = {.kind = ESCAPE_INCOMPLETE};

/* The hexadecimal digits from `start` to `width`. */
static struct escape parse_hex(struct slice text, size_t start, size_t width, enum escape_kind kind)
{
	uint32_t value = 0;

	for (size_t i = start; i < size_min(width, text.length); i++) {
		int digit = number_digit(text.data[i]);
		if (digit < 0)
			return invalid;
		value = value << 4 | (uint32_t)digit;
	}
	return text.length < width ? incomplete : (struct escape){kind, value, width};
}

static struct escape parse_numeric_reference(struct slice text)
{
	bool is_hex = text.length > 2 && ascii_lower(text.data[2]) == 'x';
	int base = is_hex ? 16 : 10;
	uint32_t value = 0;

	for (size_t i = is_hex ? 3 : 2; i < text.length; i++) {
		if (text.data[i] == ';')
			return value ? (struct escape){ESCAPE_CODE_POINT, value, i + 1} : invalid;
		int digit = number_digit(text.data[i]);
		if (digit < 0 || digit >= base)
			return invalid;
		value = value * (uint32_t)base + (uint32_t)digit;
		if (value > CODE_POINT_MAX)
			return invalid;
	}
	return incomplete;
}

static struct escape parse_named_reference(struct slice text)
{
	for (size_t i = 1; i < text.length; i++) {
		char c = text.data[i];
		if (c == ';' && i > NAME_LEAST)
			return (struct escape){ESCAPE_NAMED, 0, i + 1};
		if (!ascii_is_letter(c) && !(i > 1 && ascii_is_digit(c)))
			return invalid;
	}
	return incomplete;
}

struct escape escape_parse(struct slice text)
{
	if (text.length == 0 || !escape_starts_with((uint8_t)text.data[0]))
		return invalid;
	if (text.length == 1)
		return incomplete;

	char first = text.data[0], second = text.data[1];
	text = slice_head(text, ESCAPE_MAX);
	if (first == '&') {
		struct escape escape =
			second == '#' ? parse_numeric_reference(text) : parse_named_reference(text);
		return escape.kind == ESCAPE_INCOMPLETE && text.length >= ESCAPE_MAX ? invalid : escape;
	}
	if (second == 'u')
		return parse_hex(text, 2, 6, ESCAPE_CODE_POINT);
	if (first == '%')
		return parse_hex(text, 1, 3, ESCAPE_BYTE);
	if (second == 'x')
		return parse_hex(text, 2, 4, ESCAPE_BYTE);
	return ispunct((uint8_t)second) ? (struct escape){ESCAPE_BYTE, (uint8_t)second, 2} : invalid;
}

size_t escape_nameable_length(struct slice text)
{
	uint32_t code_point;

	if (text.length == 0 || ascii_is_letter(text.data[0]) || ascii_is_digit(text.data[0]))
		return text.length >= 2 && text.data[0] == 'f' && text.data[1] == 'j' ? 2 : 0;
	return utf8_decode(text, &code_point);
}
