/*
 * A slice is a pointer to borrowed bytes, which may include NUL, and a length. Zeroed, it is empty.
 */
#pragma once

#include "base/macros.h"

#include <stdbool.h>
#include <string.h>

struct slice {
	const char *data;
	size_t length;
};

/* Makes a slice of a string literal: SLICE_INIT in static initializers, SLICE in expressions. */
#define SLICE_INIT(literal)                                                                        \
	{                                                                                              \
		"" literal, sizeof(literal) - 1                                                            \
	}
#define SLICE(literal) ((struct slice)SLICE_INIT(literal))

/* The arguments of a "%.*s". */
#define SLICE_ARGS(slice) (int)(slice).length, ((slice).length ? (slice).data : "")

static inline struct slice slice_make(const void *data, size_t length)
{
	return (struct slice){data, length};
}

/* NULL gives the empty slice. */
static inline struct slice slice_of(const char *text)
{
	return slice_make(text, text ? strlen(text) : 0);
}

/* The first `count` bytes, or all if there are fewer. */
static inline struct slice slice_head(struct slice slice, size_t count)
{
	return slice_make(slice.data, size_min(count, slice.length));
}

/* What follows the first `count` bytes, which may be nothing. */
static inline struct slice slice_skip(struct slice slice, size_t count)
{
	count = size_min(count, slice.length);
	return count ? slice_make(slice.data + count, slice.length - count) : slice;
}

static inline bool slice_equal(struct slice a, struct slice b)
{
	return a.length == b.length && (a.length == 0 || memcmp(a.data, b.data, a.length) == 0);
}

/* Like memcpy(), but safe for a slice whose `data` is NULL. Returns `room`. */
static inline void *slice_copy(void *room, struct slice slice)
{
	return slice.length ? memcpy(room, slice.data, slice.length) : room;
}

/* These functions handle only ASCII, whatever the locale. */
static inline char ascii_lower(char c)
{
	return (char)(c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c);
}

static inline char ascii_upper(char c)
{
	return (char)(c >= 'a' && c <= 'z' ? c - ('a' - 'A') : c);
}

static inline bool ascii_is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool ascii_is_letter(char c)
{
	return ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z';
}

static inline bool slice_equal_caseless(struct slice a, struct slice b)
{
	if (a.length != b.length)
		return false;
	for (size_t i = 0; i < a.length; i++)
		if (a.data[i] != b.data[i] && ascii_lower(a.data[i]) != ascii_lower(b.data[i]))
			return false;
	return true;
}

bool slice_starts_with(struct slice slice, struct slice prefix);
bool slice_ends_with(struct slice slice, struct slice suffix);
bool slice_has(struct slice slice, char byte);

/* Returns the offset of the first `needle`, or `slice.length` if there is none. */
size_t slice_find(struct slice slice, struct slice needle);
size_t slice_find_caseless(struct slice slice, struct slice needle);

/* Drops `prefix` from the front, if it is there. */
bool slice_take_prefix(struct slice *slice, struct slice prefix);

/*
 * Splits `*rest` at the first `separator`: `*before` gets the text before it, and `*rest` the text
 * after it. If there is no separator, `*before` gets everything and the result is false.
 */
bool slice_cut(struct slice *rest, char separator, struct slice *before);

/* Removes the spaces and tabs at both ends. */
struct slice slice_trim(struct slice slice);

/* Whether this is an HTTP token (RFC 9110, 5.6.2), as methods and field names are. */
bool slice_is_token(struct slice slice);

/* Returns a NUL-terminated copy on the heap. */
MUST_USE char *slice_duplicate(struct slice slice);

/* Whether `word` is in the space-separated `list`, ignoring letter case. */
bool slice_is_listed(struct slice word, const char *list);
