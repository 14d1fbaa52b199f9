#include "daemon/inspect/graphql/graphql_lexer.h"

#include "base/codec/encoding.h"
#include "base/text/number.h"

#define TRIPLE "\"\"\""

static char peek(struct slice text)
{
	return (char)(text.length ? text.data[0] : '\0');
}

static bool take_one_of(struct slice *text, const char *set)
{
	bool is_there = peek(*text) && strchr(set, peek(*text));

	*text = slice_skip(*text, is_there);
	return is_there;
}

static bool take_run(struct slice *text, bool (*belongs)(char))
{
	size_t length = 0;

	while (length < text->length && belongs(text->data[length]))
		length++;
	*text = slice_skip(*text, length);
	return length > 0;
}

static bool is_of_name(char c)
{
	return ascii_is_letter(c) || ascii_is_digit(c) || c == '_';
}

/*
 * Takes a character other than a line end. NUL is refused: a server in C would stop reading there.
 */
static bool take_character(struct slice *text, uint32_t *c)
{
	size_t length = utf8_decode(*text, c);

	*text = slice_skip(*text, length);
	return length && (*c >= ' ' || *c == '\t');
}

/* Some servers end a comment at a lone CR or at Unicode's line ends, and others do not. */
static bool take_comment(struct slice *text)
{
	uint32_t c;

	while (text->length && peek(*text) != '\n' && !slice_starts_with(*text, SLICE("\r\n")))
		if (!take_character(text, &c) || c == 0x85 || c == 0x2028 || c == 0x2029)
			return false;
	return true;
}

static bool take_ignored(struct slice *text)
{
	for (;;) {
		if (take_one_of(text, " \t\r\n,") || slice_take_prefix(text, SLICE("\xef\xbb\xbf")))
			continue;
		if (!take_one_of(text, "#"))
			return true;
		if (!take_comment(text))
			return false;
	}
}

static bool take_number(struct slice *text)
{
	take_one_of(text, "-");
	if (!take_one_of(text, "0") && !take_run(text, ascii_is_digit))
		return false;
	if (take_one_of(text, ".") && !take_run(text, ascii_is_digit))
		return false;
	if (take_one_of(text, "eE")) {
		take_one_of(text, "+-");
		if (!take_run(text, ascii_is_digit))
			return false;
	}
	return !is_of_name(peek(*text)) && peek(*text) != '.';
}

/* The server, and not this lexer, decides whether the digits name a valid character. */
static bool take_escape(struct slice *text)
{
	struct slice digits;
	uint64_t value;

	if (slice_take_prefix(text, SLICE("u{")))
		return slice_cut(text, '}', &digits) && number_parse_hex(digits, UINT32_MAX, &value);
	if (!take_one_of(text, "u"))
		return take_one_of(text, "\"\\/bfnrt");
	digits = slice_head(*text, 4);
	*text = slice_skip(*text, 4);
	return digits.length == 4 && number_parse_hex(digits, UINT16_MAX, &value);
}

static bool take_string(struct slice *text)
{
	uint32_t c;

	while (!take_one_of(text, "\""))
		if (!take_character(text, &c) || (c == '\\' && !take_escape(text)))
			return false;
	return true;
}

/* Servers disagree on a backslash before an escaped triple quote, and on a quote after one. */
static bool take_block_string(struct slice *text)
{
	uint32_t c;

	while (!slice_take_prefix(text, SLICE(TRIPLE))) {
		if (slice_starts_with(*text, SLICE("\\\\" TRIPLE)) ||
		    slice_starts_with(*text, SLICE("\\" TRIPLE "\"")))
			return false;
		if (!slice_take_prefix(text, SLICE("\\" TRIPLE)) && !take_one_of(text, "\r\n") &&
		    !take_character(text, &c))
			return false;
	}
	return true;
}

static enum graphql_token take_token(struct slice *text)
{
	if (text->length == 0)
		return GRAPHQL_END;
	if (take_one_of(text, "!$():=@[]{}") || slice_take_prefix(text, SLICE("...")))
		return GRAPHQL_PUNCTUATOR;
	if (peek(*text) == '-' || ascii_is_digit(peek(*text)))
		return take_number(text) ? GRAPHQL_NUMBER : GRAPHQL_INVALID;
	if (take_run(text, is_of_name))
		return GRAPHQL_NAME;

	bool is_closed = slice_take_prefix(text, SLICE(TRIPLE))
	                     ? take_block_string(text)
	                     : take_one_of(text, "\"") && take_string(text);
	/* Some servers count a further quote as part of the string. */
	return is_closed && peek(*text) != '"' ? GRAPHQL_STRING : GRAPHQL_INVALID;
}

void graphql_advance(struct graphql_lexer *lexer)
{
	bool is_sound = lexer->token != GRAPHQL_INVALID && take_ignored(&lexer->rest);

	lexer->text = lexer->rest;
	lexer->token = is_sound ? take_token(&lexer->rest) : GRAPHQL_INVALID;
	lexer->text.length -= lexer->rest.length;
}
