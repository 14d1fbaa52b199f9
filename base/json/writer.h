/*
 * Writes JSON into a buffer, on one line. Any bytes give a valid string that is safe to print:
 * controls are escaped, and a byte that is not UTF-8 is written as the code point of its value.
 *
 * `key` is a literal that needs no escape, or NULL for an array's item or the outermost value.
 * The names start with jsonw_ because jansson, which keymoat also uses, has the prefix json_.
 */
#pragma once

#include "base/buffer.h"

/* `bracket` is one of { [ to open and } ] to close. */
void jsonw_open(struct buffer *out, const char *key, char bracket);
void jsonw_close(struct buffer *out, char bracket);

void jsonw_string(struct buffer *out, const char *key, struct slice value);

/* The inside of a string, without its quotes. */
void jsonw_escape(struct buffer *out, struct slice value);

/* NULL is written as null. */
void jsonw_text(struct buffer *out, const char *key, const char *value);

void jsonw_number(struct buffer *out, const char *key, uint64_t value);
void jsonw_boolean(struct buffer *out, const char *key, bool value);

/* A time of the wall clock, as clock_format() writes it. */
void jsonw_time(struct buffer *out, const char *key, int64_t wall);

/* `value` is JSON already. */
void jsonw_raw(struct buffer *out, const char *key, struct slice value);
