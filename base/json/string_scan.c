#include "base/json/string_scan.h"

#include "base/json/string_vector.h"
#include "base/text/number.h"
#include "base/text/plain.h"

enum step {
	BETWEEN_CHARACTERS,
	/* In a \u escape, the step counts the hex digits that are still to come. */
	WANTS_FOUR_DIGITS = 4,
	AFTER_BACKSLASH,
	/* In UTF-8. */
	WANTS_ONE_BYTE,
	WANTS_TWO_BYTES,
	WANTS_THREE_BYTES,
	AFTER_E0,
	AFTER_ED,
	AFTER_F0,
	AFTER_F4,
	INVALID,
};

enum {
	SHORT_STRING = 16, /* most keys are shorter, and a vector path would cost them more */
};

/* The bytes that may come next in UTF-8 (RFC 3629, 4). */
static const struct {
	uint8_t lowest, highest, next_step;
} continuations[] = {
	[WANTS_ONE_BYTE] = {0x80, 0xbf, BETWEEN_CHARACTERS},
	[WANTS_TWO_BYTES] = {0x80, 0xbf, WANTS_ONE_BYTE},
	[WANTS_THREE_BYTES] = {0x80, 0xbf, WANTS_TWO_BYTES},
	[AFTER_E0] = {0xa0, 0xbf, WANTS_ONE_BYTE},
	[AFTER_ED] = {0x80, 0x9f, WANTS_ONE_BYTE},
	[AFTER_F0] = {0x90, 0xbf, WANTS_TWO_BYTES},
	[AFTER_F4] = {0x80, 0x8f, WANTS_TWO_BYTES},
};

static enum step begin_character(uint8_t c, bool checks_utf8)
{
	if (c < 0x80 || !checks_utf8)
		return c == '\\' ? AFTER_BACKSLASH : c < ' ' ? INVALID : BETWEEN_CHARACTERS;
	if (c < 0xc2 || c > 0xf4)
		return INVALID;
	if (c < 0xe0)
		return WANTS_ONE_BYTE;
	if (c < 0xf0)
		return c == 0xe0 ? AFTER_E0 : c == 0xed ? AFTER_ED : WANTS_TWO_BYTES;
	return c == 0xf0 ? AFTER_F0 : c == 0xf4 ? AFTER_F4 : WANTS_THREE_BYTES;
}

static enum step continue_character(enum step step, uint8_t c)
{
	if (step < AFTER_BACKSLASH)
		return number_digit((char)c) >= 0 ? step - 1 : INVALID;
	if (step > AFTER_BACKSLASH)
		return c >= continuations[step].lowest && c <= continuations[step].highest
		           ? continuations[step].next_step
		           : INVALID;
	if (c == 'n' || c == '"' || c == 't' || c == '\\' || c == 'r' || c == '/' || c == 'b' ||
	    c == 'f')
		return BETWEEN_CHARACTERS;
	return c == 'u' ? WANTS_FOUR_DIGITS : INVALID;
}

size_t string_scan_scalar(struct string_scan *scan, struct slice text, bool checks_utf8)
{
	enum step step = scan->step;
	size_t at = 0;

	for (; at < text.length; at++) {
		if (step != BETWEEN_CHARACTERS) {
			step = continue_character(step, (uint8_t)text.data[at]);
		} else {
			if ((uint8_t)text.data[at] < 0x80)
				at += plain_length(slice_make(text.data + at, text.length - at));
			if (at == text.length || text.data[at] == '"')
				break;
			step = begin_character((uint8_t)text.data[at], checks_utf8);
		}
		if (step == INVALID) {
			scan->is_invalid = true;
			return at;
		}
	}
	scan->step = (uint8_t)step;
	return at;
}

size_t string_scan(struct string_scan *scan, struct slice text, bool checks_utf8)
{
	size_t at = 0;

	if (text.length < SHORT_STRING + STRING_VECTOR_BLOCK)
		return string_scan_scalar(scan, text, checks_utf8);
	if (scan->step == BETWEEN_CHARACTERS)
		at = plain_length(slice_make(text.data, SHORT_STRING));
	while (scan->step != BETWEEN_CHARACTERS) {
		at += string_scan_scalar(scan, slice_make(text.data + at, 1), checks_utf8);
		if (scan->is_invalid)
			return at;
	}
	if (text.data[at] != '"')
		at += string_vector_skip(slice_skip(text, at), checks_utf8);
	if (at < text.length && text.data[at] == '"')
		return at;
	return at + string_scan_scalar(scan, slice_skip(text, at), checks_utf8);
}
