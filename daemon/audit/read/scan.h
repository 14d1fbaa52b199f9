/*
 * Takes JSON (RFC 8259) apart where it lies, which is what makes millions of records quick to
 * read. Each function takes from the front of `rest`, after any white space, and fails on all that
 * is not valid.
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

/* `text` borrows from the input, unless the string has escapes: then it is made in `arena`. */
MUST_USE bool scan_string(struct slice *rest, struct arena *arena, struct slice *text);

/* A number without sign, fraction or exponent, up to INT64_MAX. */
MUST_USE bool scan_count(struct slice *rest, uint64_t *count);

/* Any value, nested at most 64 deep, as it is written. */
MUST_USE bool scan_value(struct slice *rest, struct slice *value);

/*
 * The next member of an object that scan_value() has passed, as it is written: `key` has its
 * quotes. Start with `rest` as the whole object. False after the last.
 */
MUST_USE bool scan_member(struct slice *rest, struct slice *key, struct slice *value);

/* Likewise, the next item of an array. */
MUST_USE bool scan_item(struct slice *rest, struct slice *value);

/* Whether `value` is a string that says `text`. */
bool scan_says(struct slice value, struct slice text);
