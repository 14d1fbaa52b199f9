/*
 * A JSON scanner (RFC 8259) for complete lines in memory. Audit logs have millions of lines, and
 * base/json/reader.h needs four times the instructions to tokenize a line that parse.c needs to
 * parse it with these functions. Each function skips white space, consumes from the front of
 * `rest`, and fails on invalid input.
 */
#pragma once

#include "base/arena.h"
#include "base/text/plain.h"

#include <stdint.h>

void scan_spaces(struct slice *rest);

/* Takes one of the marks { } [ ] : , if it is next. */
static inline bool scan_mark(struct slice *rest, char mark)
{
	if (rest->length && rest->data[0] != mark)
		scan_spaces(rest);
	if (!rest->length || rest->data[0] != mark)
		return false;
	rest->data++;
	rest->length--;
	return true;
}

/* `text` borrows from the input. A string with escapes is decoded into `arena` instead. */
MUST_USE bool scan_string(struct slice *rest, struct arena *arena, struct slice *text);

/* Takes a number that has no sign, fraction or exponent, up to INT64_MAX. */
MUST_USE bool scan_count(struct slice *rest, uint64_t *count);

/* Takes any value that is nested at most 64 deep, and gives its source text. */
MUST_USE bool scan_value(struct slice *rest, struct slice *value);

/*
 * Gives the source text of an object's next member, so `key` includes its quotes. Start with `rest`
 * as a whole object that scan_value() has accepted. Returns false after the last member.
 */
MUST_USE bool scan_member(struct slice *rest, struct slice *key, struct slice *value);

/* Like scan_member(), for the next item of an array. */
MUST_USE bool scan_item(struct slice *rest, struct slice *value);

/* Whether `value` is a JSON string that decodes to `text`. */
bool scan_says(struct slice value, struct slice text);
