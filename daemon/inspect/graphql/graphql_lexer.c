#include "daemon/inspect/graphql/graphql_lexer.h"

#include "base/codec/encoding.h"
#include "base/text/number.h"

#define TRIPLE "\"\"\""

enum {
	STEP_CHARACTERS = 1024,
	ESCAPE_DIGITS_MAX = 32,
	WORD_MAX = 64 * 1024, /* for a name, or a run of digits */
};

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

	while (length < text->length && length <= WORD_MAX && belongs(text->data[length]))
		length++;
	*text = slice_skip(*text, length);
	return length > 0 && length <= WORD_MAX;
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
static bool take_from_comment(struct graphql_lexer *lexer)
{
	struct slice *text = &lexer->rest;
	uint32_t c;

	if (text->length && peek(*text) != '\n' && !slice_starts_with(*text, SLICE("\r\n")))
		return take_character(text, &c) && c != 0x85 && c != 0x2028 && c != 0x2029;
	lexer->state = GRAPHQL_BETWEEN_TOKENS;
	return true;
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
		return slice_cut(text, '}', &digits) && digits.length <= ESCAPE_DIGITS_MAX &&
		       number_parse_hex(digits, UINT32_MAX, &value);
	if (!take_one_of(text, "u"))
		return take_one_of(text, "\"\\/bfnrt");
	digits = slice_head(*text, 4);
	*text = slice_skip(*text, 4);
	return digits.length == 4 && number_parse_hex(digits, UINT16_MAX, &value);
}

/* Some servers count a further quote as part of the string. */
static enum graphql_token end_string(struct graphql_lexer *lexer)
{
	lexer->state = GRAPHQL_BETWEEN_TOKENS;
	return peek(lexer->rest) == '"' ? GRAPHQL_INVALID : GRAPHQL_STRING;
}

static enum graphql_token go_on_if(bool is_sound)
{
	return is_sound ? GRAPHQL_PAUSED : GRAPHQL_INVALID;
}

static enum graphql_token take_from_string(struct graphql_lexer *lexer)
{
	struct slice *text = &lexer->rest;
	uint32_t c;

	if (take_one_of(text, "\""))
		return end_string(lexer);
	return go_on_if(take_character(text, &c) && (c != '\\' || take_escape(text)));
}

/* Servers disagree on a backslash before an escaped triple quote, and on a quote after one. */
static enum graphql_token take_from_block_string(struct graphql_lexer *lexer)
{
	struct slice *text = &lexer->rest;
	uint32_t c;

	if (slice_take_prefix(text, SLICE(TRIPLE)))
		return end_string(lexer);
	if (slice_starts_with(*text, SLICE("\\\\" TRIPLE)) ||
	    slice_starts_with(*text, SLICE("\\" TRIPLE "\"")))
		return GRAPHQL_INVALID;
	return go_on_if(slice_take_prefix(text, SLICE("\\" TRIPLE)) || take_one_of(text, "\r\n") ||
	                take_character(text, &c));
}

static enum graphql_token begin_token(struct graphql_lexer *lexer)
{
	struct slice *text = &lexer->rest;

	lexer->text = *text;
	if (text->length == 0)
		return GRAPHQL_END;
	if (take_one_of(text, " \t\r\n,") || slice_take_prefix(text, SLICE("\xef\xbb\xbf")))
		return GRAPHQL_PAUSED;
	if (take_one_of(text, "!$():=@[]{}") || slice_take_prefix(text, SLICE("...")))
		return GRAPHQL_PUNCTUATOR;
	if (peek(*text) == '-' || ascii_is_digit(peek(*text)))
		return take_number(text) ? GRAPHQL_NUMBER : GRAPHQL_INVALID;
	if (take_one_of(text, "#"))
		lexer->state = GRAPHQL_IN_COMMENT;
	else if (slice_take_prefix(text, SLICE(TRIPLE)))
		lexer->state = GRAPHQL_IN_BLOCK_STRING;
	else if (take_one_of(text, "\""))
		lexer->state = GRAPHQL_IN_STRING;
	else
		return take_run(text, is_of_name) ? GRAPHQL_NAME : GRAPHQL_INVALID;
	return GRAPHQL_PAUSED;
}

static enum graphql_token take_some(struct graphql_lexer *lexer)
{
	switch (lexer->state) {
	case GRAPHQL_IN_COMMENT:
		return go_on_if(take_from_comment(lexer));
	case GRAPHQL_IN_STRING:
		return take_from_string(lexer);
	case GRAPHQL_IN_BLOCK_STRING:
		return take_from_block_string(lexer);
	default:
		return begin_token(lexer);
	}
}

void graphql_advance(struct graphql_lexer *lexer)
{
	if (lexer->token == GRAPHQL_INVALID)
		return;
	lexer->token = GRAPHQL_PAUSED;
	for (size_t count = 0; count < STEP_CHARACTERS && lexer->token == GRAPHQL_PAUSED; count++)
		lexer->token = take_some(lexer);
	if (lexer->token != GRAPHQL_END)
		lexer->text.length = (size_t)(lexer->rest.data - lexer->text.data);
}
