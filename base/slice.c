#include "base/slice.h"

#include "base/memory.h"

enum {
	/* memmem() first fills a table of this size, which is too slow for a shorter text. */
	SHORT_TEXT = 256
};

bool slice_starts_with(struct slice slice, struct slice prefix)
{
	return slice_equal(slice_head(slice, prefix.length), prefix);
}

bool slice_ends_with(struct slice slice, struct slice suffix)
{
	return slice.length >= suffix.length &&
	       slice_equal(slice_skip(slice, slice.length - suffix.length), suffix);
}

bool slice_has(struct slice slice, char byte)
{
	return slice.length && memchr(slice.data, byte, slice.length);
}

/* `needle` is not empty, and no longer than `text`. */
static const char *find_in_short(struct slice text, struct slice needle)
{
	const char *end = text.data + (text.length - needle.length) + 1;

	for (const char *at = text.data; (at = memchr(at, needle.data[0], (size_t)(end - at))); at++)
		if (memcmp(at, needle.data, needle.length) == 0)
			return at;
	return NULL;
}

size_t slice_find(struct slice slice, struct slice needle)
{
	if (needle.length == 0)
		return 0;
	if (needle.length > slice.length)
		return slice.length;
	const char *found = slice.length < SHORT_TEXT
	                        ? find_in_short(slice, needle)
	                        : memmem(slice.data, slice.length, needle.data, needle.length);
	return found ? (size_t)(found - slice.data) : slice.length;
}

size_t slice_find_caseless(struct slice slice, struct slice needle)
{
	for (size_t at = 0; at + needle.length <= slice.length; at++)
		if (slice_equal_caseless(slice_head(slice_skip(slice, at), needle.length), needle))
			return at;
	return slice.length;
}

bool slice_take_prefix(struct slice *slice, struct slice prefix)
{
	if (!slice_starts_with(*slice, prefix))
		return false;
	*slice = slice_skip(*slice, prefix.length);
	return true;
}

bool slice_cut(struct slice *rest, char separator, struct slice *before)
{
	const char *found = rest->length ? memchr(rest->data, separator, rest->length) : NULL;
	size_t length = found ? (size_t)(found - rest->data) : rest->length;

	*before = slice_head(*rest, length);
	*rest = slice_skip(*rest, length + 1);
	return found != NULL;
}

static bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

struct slice slice_trim(struct slice slice)
{
	while (slice.length && is_blank(slice.data[0]))
		slice = slice_skip(slice, 1);
	while (slice.length && is_blank(slice.data[slice.length - 1]))
		slice.length--;
	return slice;
}

bool slice_is_token(struct slice slice)
{
	for (size_t i = 0; i < slice.length; i++) {
		char c = slice.data[i];
		if (!ascii_is_letter(c) && !ascii_is_digit(c) && c != '-' &&
		    !slice_has(SLICE("!#$%&'*+.^_`|~"), c))
			return false;
	}
	return slice.length > 0;
}

char *slice_duplicate(struct slice slice)
{
	return slice_copy(memory_new(slice.length + 1, 1), slice);
}

bool slice_is_listed(struct slice word, const char *list)
{
	for (struct slice rest = slice_of(list), listed; rest.length;) {
		slice_cut(&rest, ' ', &listed);
		if (slice_equal_caseless(listed, word))
			return true;
	}
	return false;
}
