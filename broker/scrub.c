#include "broker/scrub.h"

#include "base/memory.h"

#include <stdlib.h>

enum {
	TAIL_MAX = 1024 * 1024
};

void mask_feed(struct mask *mask, struct slice data, struct buffer *out)
{
	buffer_add(out, buffer_slice(&mask->tail));
	buffer_add(out, data);
	buffer_release(&mask->tail);
	if (out->overflowed)
		return;
	for (size_t length; (length = scanner_next(mask->scanner, &mask->state, &data));) {
		memset(out->data + out->end - data.length - length, '*', length);
		*mask->found = true;
	}
	size_t kept = buffer_length(out) - scanner_tail(mask->scanner, mask->state);
	mask->tail = (struct buffer){.limit = TAIL_MAX, .sensitive = mask->state != 0};
	buffer_add(&mask->tail, slice_skip(buffer_slice(out), kept));
	buffer_truncate(out, kept);
}

void mask_finish(struct mask *mask, struct buffer *out)
{
	if (out)
		buffer_add(out, buffer_slice(&mask->tail));
	buffer_release(&mask->tail);
	mask->state = 0;
}

/* The match that ends at `end` and has `length` bytes, not counting the spaces in it. */
static void mask_between_spaces(char *copy, struct slice text, size_t end, size_t length)
{
	for (; length; end--)
		if (text.data[end - 1] != ' ') {
			copy[end - 1] = '*';
			length--;
		}
}

static char *copy_once(char *copy, struct slice text, struct arena *arena)
{
	return copy ? copy : slice_copy(arena_new(arena, text.length, 1), text);
}

struct slice scrub_text(const struct scanner *scanner, bool *found, struct slice text,
                        struct arena *arena)
{
	uint32_t state = 0;
	struct slice rest = text;
	char *copy = NULL;

	if (text.length < scanner_shortest(scanner))
		return text;
	for (size_t length; (length = scanner_next(scanner, &state, &rest));) {
		copy = copy_once(copy, text, arena);
		memset(copy + text.length - rest.length - length, '*', length);
	}
	/* A fold or a control character inside a secret has become a space, so read on across those. */
	state = 0;
	for (rest = slice_has(text, ' ') ? text : SLICE(""); rest.length;) {
		struct slice word;
		slice_cut(&rest, ' ', &word);
		size_t end = (size_t)(word.data - text.data) + word.length;
		for (size_t length; (length = scanner_next(scanner, &state, &word));) {
			copy = copy_once(copy, text, arena);
			mask_between_spaces(copy, text, end - word.length, length);
		}
	}
	*found |= copy != NULL;
	return copy ? slice_make(copy, text.length) : text;
}

struct plain {
	struct filter filter;
	struct mask mask;
};

static enum reason feed(struct filter *filter, struct slice data, struct buffer *out)
{
	mask_feed(&((struct plain *)filter)->mask, data, out);
	return REASON_NONE;
}

static enum reason finish(struct filter *filter, struct buffer *out)
{
	mask_finish(&((struct plain *)filter)->mask, out);
	return REASON_NONE;
}

static void release(struct filter *filter)
{
	mask_finish(&((struct plain *)filter)->mask, NULL);
	free(filter);
}

struct filter *scrub_plain_new(const struct scanner *scanner, bool *found)
{
	static const struct filter_kind kind = {feed, finish, release};
	struct plain *plain = NEW(struct plain);

	*plain = (struct plain){{.kind = &kind}, {.scanner = scanner, .found = found}};
	return &plain->filter;
}
