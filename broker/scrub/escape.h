/* Reads one escaped character, as URLs, JSON and HTML write it. */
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

/* The escape at the front of `text`. Those for controls, such as \n, count as invalid. */
struct escape escape_parse(struct slice text);

/*
 * The length of the character at the front if HTML may have a name for it, or 0. That is anything
 * but an ASCII letter or digit, and also "fj", which PHP writes as &fjlig;.
 */
size_t escape_nameable_length(struct slice text);

static inline bool escape_is_high_surrogate(uint32_t unit)
{
	return (unit & ~0x3ffU) == 0xd800;
}

static inline uint32_t escape_join_surrogates(uint32_t high, uint32_t low)
{
	return 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
}
