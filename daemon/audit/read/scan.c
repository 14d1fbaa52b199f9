#include "daemon/audit/read/scan.h"

#include "base/codec/encoding.h"
#include "base/json/reader.h"
#include "base/text/number.h"

enum {
	DEPTH_MAX = 64
};

void scan_spaces(struct slice *rest)
{
	while (rest->length && (rest->data[0] == ' ' || rest->data[0] == '\t' ||
	                        rest->data[0] == '\r' || rest->data[0] == '\n'))
		*rest = slice_skip(*rest, 1);
}

static bool take_unit(struct slice *rest, uint64_t *unit)
{
	if (!slice_take_prefix(rest, SLICE("\\u")) || rest->length < 4 ||
	    !number_parse_hex(slice_head(*rest, 4), UINT16_MAX, unit))
		return false;
	*rest = slice_skip(*rest, 4);
	return true;
}

/* Half of a surrogate pair is invalid. */
static bool take_escape(struct slice *rest)
{
	uint64_t first, second;

	if (rest->length > 1 && slice_has(SLICE("\"\\/bfnrt"), rest->data[1])) {
		*rest = slice_skip(*rest, 2);
		return true;
	}
	if (!take_unit(rest, &first) || utf16_is_low((uint32_t)first))
		return false;
	return !utf16_is_high((uint32_t)first) ||
	       (take_unit(rest, &second) && utf16_is_low((uint32_t)second));
}

static bool take_character(struct slice *rest)
{
	uint32_t code_point;

	if (rest->length && rest->data[0] == '\\')
		return take_escape(rest);

	size_t length = utf8_decode(*rest, &code_point);
	*rest = slice_skip(*rest, length);
	return length && code_point >= ' ';
}

/* `inside` receives the bytes between the quotes. */
static inline bool take_string(struct slice *rest, struct slice *inside, bool *is_plain)
{
	if (!scan_mark(rest, '"'))
		return false;
	*inside = *rest;
	for (*is_plain = true;; *is_plain = false) {
		size_t length = plain_length(*rest);

		if (length < rest->length && rest->data[length] == '"') {
			inside->length = (size_t)(rest->data + length - inside->data);
			*rest = slice_skip(*rest, length + 1);
			return true;
		}
		*rest = slice_skip(*rest, length);
		if (!take_character(rest))
			return false;
	}
}

bool scan_string(struct slice *rest, struct arena *arena, struct slice *text)
{
	bool is_plain;

	if (!take_string(rest, text, &is_plain))
		return false;
	if (!is_plain)
		*text = json_unescaped(*text, arena);
	return true;
}

bool scan_says(struct slice value, struct slice text)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct slice said;

	return scan_string(&value, &arena, &said) && slice_equal(said, text);
}

static struct slice take_digits(struct slice *rest)
{
	struct slice digits = slice_head(*rest, 0);

	while (digits.length < rest->length && ascii_is_digit(rest->data[digits.length]))
		digits.length++;
	*rest = slice_skip(*rest, digits.length);
	return digits;
}

static bool take_whole_part(struct slice *rest, struct slice *digits)
{
	*digits = take_digits(rest);
	return digits->length == 1 || (digits->length && digits->data[0] != '0');
}

bool scan_count(struct slice *rest, uint64_t *count)
{
	struct slice digits;

	scan_spaces(rest);
	return take_whole_part(rest, &digits) && number_parse(digits, INT64_MAX, count);
}

static bool take_either(struct slice *rest, char one, char other)
{
	bool found = rest->length && (rest->data[0] == one || rest->data[0] == other);

	*rest = slice_skip(*rest, found);
	return found;
}

static bool take_number(struct slice *rest)
{
	struct slice digits;

	take_either(rest, '-', '-');
	if (!take_whole_part(rest, &digits) ||
	    (take_either(rest, '.', '.') && !take_digits(rest).length))
		return false;
	if (!take_either(rest, 'e', 'E'))
		return true;
	take_either(rest, '+', '-');
	return take_digits(rest).length > 0;
}

static bool take_scalar(struct slice *rest)
{
	struct slice inside;
	bool is_plain;

	scan_spaces(rest);
	if (rest->length && rest->data[0] == '"')
		return take_string(rest, &inside, &is_plain);
	if (rest->length && !ascii_is_letter(rest->data[0]))
		return take_number(rest);
	return slice_take_prefix(rest, SLICE("true")) || slice_take_prefix(rest, SLICE("false")) ||
	       slice_take_prefix(rest, SLICE("null"));
}

/* The closing bracket of each open array or object, innermost last. */
struct nesting {
	char closers[DEPTH_MAX];
	size_t depth;
};

/* Takes opening brackets and keys, up to and including the next scalar or empty container. */
static bool descend(struct slice *rest, struct nesting *nesting)
{
	struct slice key;
	bool is_plain;

	for (;;) {
		if (nesting->depth && nesting->closers[nesting->depth - 1] == '}' &&
		    (!take_string(rest, &key, &is_plain) || !scan_mark(rest, ':')))
			return false;

		bool is_object = scan_mark(rest, '{');
		if (!is_object && !scan_mark(rest, '['))
			return take_scalar(rest);
		if (nesting->depth == DEPTH_MAX)
			return false;
		if (scan_mark(rest, is_object ? '}' : ']'))
			return true;
		nesting->closers[nesting->depth++] = is_object ? '}' : ']';
	}
}

bool scan_value(struct slice *rest, struct slice *value)
{
	struct nesting nesting = {0};

	scan_spaces(rest);
	*value = *rest;
	do {
		if (!descend(rest, &nesting))
			return false;
		while (nesting.depth && scan_mark(rest, nesting.closers[nesting.depth - 1]))
			nesting.depth--;
	} while (nesting.depth && scan_mark(rest, ','));
	value->length -= rest->length;
	return nesting.depth == 0;
}

bool scan_member(struct slice *rest, struct slice *key, struct slice *value)
{
	return (scan_mark(rest, ',') || scan_mark(rest, '{')) && scan_value(rest, key) &&
	       scan_mark(rest, ':') && scan_value(rest, value);
}

bool scan_item(struct slice *rest, struct slice *value)
{
	return (scan_mark(rest, ',') || scan_mark(rest, '[')) && scan_value(rest, value);
}
