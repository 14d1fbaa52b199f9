/*
 * An incremental JSON reader (RFC 8259). It takes a document in pieces of any size, checks its
 * syntax, and returns events that point into the input. It copies nothing.
 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/json/string_scan.h"

enum {
	JSON_DEPTH_MAX = 128
};

enum json_token {
	JSON_TOKEN_NONE, /* the input is used up */
	JSON_TOKEN_OBJECT,
	JSON_TOKEN_ARRAY,
	JSON_TOKEN_CLOSE, /* closes the innermost object or array */
	JSON_TOKEN_KEY,
	JSON_TOKEN_STRING,
	JSON_TOKEN_WORD,  /* a number, true, false or null */
	JSON_TOKEN_OTHER, /* only from json_reader_skim(): a colon, a comma or a stray byte */
	/* After either of these, the reader returns nothing else. */
	JSON_TOKEN_INVALID,
	JSON_TOKEN_TOO_DEEP,
};

struct json_event {
	enum json_token token;
	struct slice text; /* as it was sent; for a key or a string, without the quotes */
	bool is_partial;   /* the input ended inside the token, and the next event continues it */
};

/* The zero value is ready for a document. */
struct json_reader {
	size_t depth; /* how many objects and arrays are open */

	/* A setting for json_reader_next(). */
	bool checks_utf8; /* a key or a string that is not UTF-8 is invalid */

	/* Private. */
	struct string_scan string;
	uint8_t state, step;
	const char *literal; /* what is still to come of true, false or null */
	uint64_t object_bits[JSON_DEPTH_MAX / 64];
};

/* Consumes `*input` up to the end of the next event. */
MUST_USE struct json_event json_reader_next(struct json_reader *reader, struct slice *input);

/*
 * Like json_reader_next(), but checks nothing, so it is faster and never fails. On valid JSON it
 * returns the same events, except that keys count as strings, and that colons and commas are events
 * too. Use it for text that json_reader_next() has accepted, or where invalid text must not stop
 * the reading. One reader must not be used with both functions.
 */
MUST_USE struct json_event json_reader_skim(struct json_reader *reader, struct slice *input);

/* Whether the input so far is one whole document. Only white space may follow a document. */
bool json_reader_is_whole(const struct json_reader *reader);

/*
 * Adds the text of a whole key or string to `out`, with its escapes decoded. The result is never
 * longer. Half of a surrogate pair, which JavaScript writes for a string that was cut short,
 * becomes U+FFFD, as in Go.
 */
void json_unescape(struct buffer *out, struct slice text);

/* The same, but returns the result: `text` itself if it has no escape, or else a copy in `arena`.
 */
struct slice json_unescaped(struct slice text, struct arena *arena);
