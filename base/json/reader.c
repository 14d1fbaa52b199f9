#include "base/json/reader.h"

enum state {
	WANTS_VALUE,
	WANTS_FIRST_ITEM,
	WANTS_FIRST_KEY,
	WANTS_KEY,
	WANTS_COLON,
	AFTER_VALUE,
	IN_KEY,
	IN_STRING,
	IN_NUMBER,
	IN_LITERAL,
	IS_INVALID,
	IS_TOO_DEEP,
};

/* `step` in a string that is skimmed. */
enum {
	STRING_PLAIN,
	STRING_ESCAPE,
};

/* `step` in a number: what was read last. */
enum number_step {
	NUMBER_START,
	NUMBER_MINUS,
	NUMBER_ZERO,
	NUMBER_INTEGER,
	NUMBER_POINT,
	NUMBER_FRACTION,
	NUMBER_E,
	NUMBER_E_SIGN,
	NUMBER_EXPONENT,
	NUMBER_OVER, /* the byte is no part of the number */
};

static struct json_event fail(struct json_reader *reader, enum state state)
{
	reader->state = (uint8_t)state;
	return (struct json_event){.token =
	                               state == IS_INVALID ? JSON_TOKEN_INVALID : JSON_TOKEN_TOO_DEEP};
}

static struct json_event take_event(enum json_token token, struct slice *input, size_t length,
                                    bool is_partial)
{
	const char *start = input->data;

	*input = slice_skip(*input, length);
	return (struct json_event){token, {.data = start, .length = length}, is_partial};
}

static struct json_event read_string(struct json_reader *reader, struct slice *input)
{
	enum json_token token = reader->state == IN_KEY ? JSON_TOKEN_KEY : JSON_TOKEN_STRING;
	size_t length = string_scan(&reader->string, *input, reader->checks_utf8);
	bool is_partial = length == input->length;

	if (reader->string.is_invalid)
		return fail(reader, IS_INVALID);

	const char *start = input->data;
	*input = slice_skip(*input, length + !is_partial);
	if (!is_partial)
		reader->state = token == JSON_TOKEN_KEY ? WANTS_COLON : AFTER_VALUE;
	return (struct json_event){token, {.data = start, .length = length}, is_partial};
}

static enum number_step step_number(enum number_step step, char c)
{
	bool is_whole_part = step == NUMBER_ZERO || step == NUMBER_INTEGER;

	if (!ascii_is_digit(c)) {
		if (c == '-' && step == NUMBER_START)
			return NUMBER_MINUS;
		if (c == '.' && is_whole_part)
			return NUMBER_POINT;
		if (ascii_lower(c) == 'e' && (is_whole_part || step == NUMBER_FRACTION))
			return NUMBER_E;
		return (c == '+' || c == '-') && step == NUMBER_E ? NUMBER_E_SIGN : NUMBER_OVER;
	}
	if (step <= NUMBER_MINUS)
		return c == '0' ? NUMBER_ZERO : NUMBER_INTEGER;
	if (is_whole_part)
		return step == NUMBER_ZERO ? NUMBER_OVER : NUMBER_INTEGER;
	return step <= NUMBER_FRACTION ? NUMBER_FRACTION : NUMBER_EXPONENT;
}

static bool can_end_number(enum number_step step)
{
	return step == NUMBER_ZERO || step == NUMBER_INTEGER || step == NUMBER_FRACTION ||
	       step == NUMBER_EXPONENT;
}

static struct json_event read_number(struct json_reader *reader, struct slice *input)
{
	for (size_t at = 0; at < input->length; at++) {
		enum number_step next = step_number(reader->step, input->data[at]);
		if (next == NUMBER_OVER) {
			reader->state = AFTER_VALUE;
			return can_end_number(reader->step) ? take_event(JSON_TOKEN_WORD, input, at, false)
			                                    : fail(reader, IS_INVALID);
		}
		reader->step = (uint8_t)next;
	}
	return take_event(JSON_TOKEN_WORD, input, input->length, true);
}

static struct json_event read_literal(struct json_reader *reader, struct slice *input)
{
	size_t at = 0;

	for (; at < input->length && *reader->literal; at++)
		if (input->data[at] != *reader->literal++)
			return fail(reader, IS_INVALID);
	if (*reader->literal == '\0')
		reader->state = AFTER_VALUE;
	return take_event(JSON_TOKEN_WORD, input, at, *reader->literal != '\0');
}

static bool is_in_object(const struct json_reader *reader)
{
	size_t level = reader->depth - 1;

	return reader->object_bits[level / 64] >> level % 64 & 1;
}

static struct json_event open_container(struct json_reader *reader, struct slice *input)
{
	bool is_object = input->data[0] == '{';

	if (reader->depth == JSON_DEPTH_MAX)
		return fail(reader, IS_TOO_DEEP);

	uint64_t *bits = &reader->object_bits[reader->depth / 64];
	uint64_t bit = UINT64_C(1) << reader->depth++ % 64;
	*bits = is_object ? *bits | bit : *bits & ~bit;
	reader->state = is_object ? WANTS_FIRST_KEY : WANTS_FIRST_ITEM;
	return take_event(is_object ? JSON_TOKEN_OBJECT : JSON_TOKEN_ARRAY, input, 1, false);
}

static struct json_event close_container(struct json_reader *reader, struct slice *input)
{
	if (reader->depth == 0 || input->data[0] != (is_in_object(reader) ? '}' : ']'))
		return fail(reader, IS_INVALID);
	reader->depth--;
	reader->state = AFTER_VALUE;
	return take_event(JSON_TOKEN_CLOSE, input, 1, false);
}

static struct json_event begin_string(struct json_reader *reader, struct slice *input,
                                      enum state state)
{
	if (!slice_take_prefix(input, SLICE("\"")))
		return fail(reader, IS_INVALID);
	reader->state = (uint8_t)state;
	return read_string(reader, input);
}

static struct json_event begin_value(struct json_reader *reader, struct slice *input)
{
	char c = input->data[0];

	if (c == '{' || c == '[')
		return open_container(reader, input);
	if (c == '"')
		return begin_string(reader, input, IN_STRING);
	reader->literal = c == 't' ? "true" : c == 'f' ? "false" : c == 'n' ? "null" : NULL;
	reader->state = reader->literal ? IN_LITERAL : IN_NUMBER;
	reader->step = NUMBER_START;
	return reader->literal ? read_literal(reader, input) : read_number(reader, input);
}

static bool is_space(char c)
{
	return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

/* Takes white space, or a colon or comma that is due. False at anything else. */
static bool take_filler(struct json_reader *reader, char c)
{
	if (c == ':' && reader->state == WANTS_COLON)
		reader->state = WANTS_VALUE;
	else if (c == ',' && reader->state == AFTER_VALUE && reader->depth)
		reader->state = is_in_object(reader) ? WANTS_KEY : WANTS_VALUE;
	else
		return is_space(c);
	return true;
}

struct json_event json_reader_next(struct json_reader *reader, struct slice *input)
{
	while (reader->state <= AFTER_VALUE && input->length && take_filler(reader, input->data[0]))
		*input = slice_skip(*input, 1);
	if (reader->state >= IS_INVALID)
		return fail(reader, reader->state);
	if (input->length == 0)
		return (struct json_event){.token = JSON_TOKEN_NONE};

	switch (reader->state) {
	case WANTS_VALUE:
		return begin_value(reader, input);
	case WANTS_FIRST_ITEM:
		return input->data[0] == ']' ? close_container(reader, input) : begin_value(reader, input);
	case WANTS_FIRST_KEY:
		return input->data[0] == '}' ? close_container(reader, input)
		                             : begin_string(reader, input, IN_KEY);
	case WANTS_KEY:
		return begin_string(reader, input, IN_KEY);
	case AFTER_VALUE:
		return close_container(reader, input);
	case IN_KEY:
	case IN_STRING:
		return read_string(reader, input);
	case IN_NUMBER:
		return read_number(reader, input);
	case IN_LITERAL:
		return read_literal(reader, input);
	default:
		return fail(reader, IS_INVALID);
	}
}

/* An escape matters only just before a quote or the end of the input, so this jumps to those. */
static struct json_event skim_string(struct json_reader *reader, struct slice *input)
{
	for (size_t start = reader->step == STRING_ESCAPE;;) {
		const char *quote = memchr(input->data + start, '"', input->length - start);
		size_t end = quote ? (size_t)(quote - input->data) : input->length;
		bool is_escaped = false;

		for (size_t at = end; at > start && input->data[at - 1] == '\\'; at--)
			is_escaped = !is_escaped;
		if (quote && is_escaped) {
			start = end + 1;
			continue;
		}
		struct json_event event = take_event(JSON_TOKEN_STRING, input, end, !quote);
		*input = slice_skip(*input, 1);
		reader->state = quote ? WANTS_VALUE : IN_STRING;
		reader->step = is_escaped ? STRING_ESCAPE : STRING_PLAIN;
		return event;
	}
}

static bool is_in_word(char c)
{
	return ascii_is_letter(c) || ascii_is_digit(c) || c == '-' || c == '+' || c == '.';
}

static struct json_event skim_word(struct json_reader *reader, struct slice *input)
{
	size_t end = 0;

	while (end < input->length && is_in_word(input->data[end]))
		end++;
	reader->state = end == input->length ? IN_LITERAL : WANTS_VALUE;
	return take_event(JSON_TOKEN_WORD, input, end, end == input->length);
}

struct json_event json_reader_skim(struct json_reader *reader, struct slice *input)
{
	if (reader->state != WANTS_VALUE && input->length)
		return reader->state == IN_STRING ? skim_string(reader, input) : skim_word(reader, input);
	for (; input->length; *input = slice_skip(*input, 1)) {
		char c = input->data[0];

		if (c == '"') {
			*input = slice_skip(*input, 1);
			return skim_string(reader, input);
		}
		if (c == ':' || c == ',')
			return take_event(JSON_TOKEN_OTHER, input, 1, false);
		if (c == '{' || c == '[') {
			reader->depth++;
			return take_event(c == '{' ? JSON_TOKEN_OBJECT : JSON_TOKEN_ARRAY, input, 1, false);
		}
		if (c == '}' || c == ']') {
			reader->depth -= reader->depth > 0;
			return take_event(JSON_TOKEN_CLOSE, input, 1, false);
		}
		if (is_in_word(c))
			return skim_word(reader, input);
		if (!is_space(c))
			return take_event(JSON_TOKEN_OTHER, input, 1, false);
	}
	return (struct json_event){.token = JSON_TOKEN_NONE};
}

bool json_reader_is_whole(const struct json_reader *reader)
{
	return reader->depth == 0 && (reader->state == AFTER_VALUE ||
	                              (reader->state == IN_NUMBER && can_end_number(reader->step)));
}
