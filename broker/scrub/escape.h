/* Parses one escaped character, in the notations of URLs, JSON and HTML. */
#pragma once

#include "base/slice.h"

#include <stdint.h>

enum {
	/* The longest of HTML's names, with its "&" and ";", has 33 bytes. */
	ESCAPE_MAX = 34
};

enum escape_kind {
	ESCAPE_INVALID,
	ESCAPE_INCOMPLETE, /* more text is needed to tell; never for ESCAPE_MAX bytes */
	ESCAPE_BYTE,       /* %2F, \x2f, \/ */
	ESCAPE_CODE_POINT, /* \u002f, %u002F, &#47;, &#x2f;. It may be half of a surrogate pair */
	ESCAPE_NAMED,      /* &sol;. The name is not looked up, so there is no value */
};

struct escape {
	enum escape_kind kind;
	uint32_t value;
	size_t width; /* in the text */
};

static inline bool escape_starts_with(uint8_t byte)
{
	return byte == '%' || byte == '\\' || byte == '&';
}

/* Parses the escape at the start of `text`. Short escapes of controls, such as \n, are invalid. */
struct escape escape_parse(struct slice text);

/*
 * Returns the length of the first character if HTML may have a name for it, or else 0. Any
 * character but an ASCII letter or digit may have a name. So does "fj", which PHP writes as
 * &fjlig;.
 */
size_t escape_nameable_length(struct slice text);
