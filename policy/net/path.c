#include "policy/net/path.h"

#include "base/memory.h"
#include "base/text/number.h"

#include <stdlib.h>

unsigned path_choices(struct slice path)
{
	unsigned choices = slice_has(path, ';') ? PATH_CUT_SENT : 0;

	return slice_has(path, '%') ? choices | PATH_DEEP | PATH_SPLIT | PATH_CUT_DECODED : choices;
}

void path_form_release(struct path_form *form)
{
	free(STEAL(form->heap));
}

static char *make_room(struct path_form *form, size_t size)
{
	if (size <= sizeof form->room)
		return form->room;
	return form->heap = memory_resize(form->heap, size, 1);
}

static bool is_escape(const char *three)
{
	return three[0] == '%' && number_digit(three[1]) >= 0 && number_digit(three[2]) >= 0;
}

size_t path_decode(char *out, struct slice text, unsigned flags)
{
	size_t length = 0, settled = 0;

	/*
	 * Each escape is decoded as soon as it is complete, so one pass handles any depth of encoding.
	 */
	for (size_t i = 0; i < text.length; i++) {
		out[length++] = text.data[i];
		while (length >= settled + 3 && is_escape(out + length - 3)) {
			length -= 2;
			out[length - 1] =
				(char)(number_digit(out[length]) * 16 + number_digit(out[length + 1]));
			settled = flags & PATH_DEEP ? 0 : length;
		}
	}
	for (size_t i = 0; flags & PATH_LOOSE && i < length; i++)
		out[i] = ascii_lower(out[i]);
	return length;
}

static struct slice without_parameters(struct slice segment)
{
	struct slice name;

	slice_cut(&segment, ';', &name);
	return name;
}

/* Decodes one segment as sent into one or more segments, and returns the end of the output. */
static char *add_segments(char *out, struct slice sent, unsigned flags)
{
	if (flags & PATH_CUT_SENT)
		sent = without_parameters(sent);

	struct slice decoded = slice_make(out, path_decode(out, sent, flags));
	for (bool more = true; more;) {
		struct slice segment = decoded;
		more = flags & PATH_SPLIT && slice_cut(&decoded, '/', &segment);
		if (flags & PATH_CUT_DECODED)
			segment = without_parameters(segment);
		if (segment.length == 0 && flags & PATH_LOOSE)
			continue;
		memmove(out, segment.data, segment.length);
		out += segment.length;
		*out++ = '\0';
	}
	return out;
}

struct slice path_read(struct path_form *form, struct slice path, unsigned flags)
{
	char *start = make_room(form, path.length + 1), *end = start;
	struct slice rest = slice_skip(path, 1), sent;

	for (bool more = true; more;) {
		more = slice_cut(&rest, '/', &sent);
		end = add_segments(end, sent, flags);
	}
	return slice_make(start, (size_t)(end - start));
}

static bool has_dot_segment(struct slice decoded)
{
	for (struct slice segment; decoded.length;) {
		slice_cut(&decoded, '/', &segment);
		segment = without_parameters(segment);
		if (slice_equal(segment, SLICE(".")) || slice_equal(segment, SLICE("..")))
			return true;
	}
	return false;
}

/* A segment that has only ;parameters is empty to an origin that drops them. */
static bool has_doubled_slash(struct slice path)
{
	struct slice rest = slice_skip(path, 1), segment;

	while (slice_cut(&rest, '/', &segment))
		if (segment.length == 0 || segment.data[0] == ';')
			return true;
	return false;
}

/* A fast check that most paths pass: the path has nothing that could make it ambiguous. */
static bool is_simple(struct slice path)
{
	for (size_t i = 1; i < path.length; i++) {
		char c = path.data[i];
		if (c == '%' || c == '#' || c == '?' || c == ';' || c == '\\' || c == '\0' ||
		    ((c == '/' || c == '.') && path.data[i - 1] == '/'))
			return false;
	}
	return path.length && path.data[0] == '/';
}

bool path_is_ambiguous(struct slice path)
{
	if (is_simple(path))
		return false;

	SCOPED(path_form_release) struct path_form form = {0};
	struct slice decoded = path;

	if (slice_has(path, '%')) {
		char *room = make_room(&form, path.length);
		decoded = slice_make(room, path_decode(room, path, PATH_DEEP));
	}
	return slice_has(path, '#') || slice_has(path, '?') || has_doubled_slash(path) ||
	       slice_has(decoded, '\\') || slice_has(decoded, '\0') || has_dot_segment(decoded);
}

/* What an origin may do to a path, in this order. */
enum normalization {
	DROP_DOTS = 1,      /* RFC 3986, 5.2.4 */
	DROP_AUTHORITY = 2, /* a URL parser takes "//name/a" for the path "/a" on the host "name" */
	MERGE_SLASHES = 4,
	NORMALIZATION_COMBINATIONS = 8,
};

static struct slice normalize(struct path_form *form, struct slice path, unsigned steps)
{
	struct buffer out = buffer_fixed(make_room(form, path.length + 1), path.length + 1);
	struct slice rest = slice_skip(path, 1), segment;
	bool awaits_authority = false;

	for (bool more = true, is_first = true; more;) {
		more = slice_cut(&rest, '/', &segment);
		if (steps & DROP_DOTS && slice_equal(segment, SLICE("."))) {
			if (more)
				continue;
			segment.length = 0;
		}
		awaits_authority |= is_first && segment.length == 0 && steps & DROP_AUTHORITY;
		is_first = false;
		if (awaits_authority) {
			awaits_authority = segment.length == 0;
		} else if (segment.length || !more || !(steps & MERGE_SLASHES)) {
			buffer_add_byte(&out, '/');
			buffer_add(&out, segment);
		}
	}
	return buffer_length(&out) ? buffer_slice(&out) : SLICE("/");
}

bool path_has_variants(struct slice path)
{
	SCOPED(path_form_release) struct path_form form = {0};

	return path_is_ambiguous(path) &&
	       !path_is_ambiguous(normalize(&form, path, DROP_DOTS | MERGE_SLASHES));
}

void path_variants_release(struct path_variants *variants)
{
	path_form_release(&variants->form);
}

bool path_next_variant(struct path_variants *variants, struct slice *variant)
{
	unsigned steps = variants->count++;

	if (steps >= NORMALIZATION_COMBINATIONS || (steps == 1 && !path_has_variants(variants->path)))
		return false;
	*variant = steps ? normalize(&variants->form, variants->path, steps) : variants->path;
	return true;
}
