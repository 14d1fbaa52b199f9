/* Text encodings of bytes, such as base64 and percent escapes. The output is added to `out`. */
#pragma once

#include "base/buffer.h"

void hex_encode(struct buffer *out, struct slice bytes);
MUST_USE bool hex_decode(struct buffer *out, struct slice text);

/* RFC 4648, section 4. Decoding takes the padding as optional. */
void base64_encode(struct buffer *out, struct slice bytes);
MUST_USE bool base64_decode(struct buffer *out, struct slice text);

/* Escapes all but the unreserved characters (RFC 3986, 2.3) and those in `kept`. */
void percent_encode(struct buffer *out, struct slice bytes, struct slice kept);

/* A percent sign without two hexadecimal digits stays as it is. */
void percent_decode(struct buffer *out, struct slice text);

/* For a terminal: controls, direction marks and invalid UTF-8 become \xNN. */
void printable_encode(struct buffer *out, struct slice bytes);

/* Returns the length of the first character, or 0 if it is invalid UTF-8 or needs an escape. */
size_t printable_length(struct slice bytes);

void utf8_encode(struct buffer *out, uint32_t code_point);

/* Decodes the first UTF-8 sequence and returns its length, or 0 if it is invalid. */
size_t utf8_decode(struct slice bytes, uint32_t *code_point);

/* UTF-16 writes a code point above U+FFFF as a high surrogate and a low one (RFC 2781, 2.2). */
static inline bool utf16_is_high(uint32_t unit)
{
	return (unit & ~0x3ffU) == 0xd800;
}

static inline bool utf16_is_low(uint32_t unit)
{
	return (unit & ~0x3ffU) == 0xdc00;
}

static inline uint32_t utf16_join(uint32_t high, uint32_t low)
{
	return 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff));
}
