#include "broker/scrub/scrub.h"

#include "base/memory.h"

#include <stdlib.h>

void mask_feed(struct mask *mask, struct slice data, struct buffer *out)
{
	buffer_add(out, buffer_slice(&mask->tail));
	buffer_add(out, data);
	buffer_release(&mask->tail);
	if (out->overflowed)
		return;
	for (size_t length; (length = scanner_next(mask->scanner, &mask->scan, &data));) {
		memset(out->data + out->end - data.length - length, '*', length);
		*mask->found = true;
	}
	size_t kept = buffer_length(out) - scanner_tail(mask->scanner, &mask->scan);
	mask->tail = (struct buffer){.limit = out->limit, .sensitive = kept < buffer_length(out)};
	buffer_add(&mask->tail, slice_skip(buffer_slice(out), kept));
	buffer_truncate(out, kept);
}

void mask_finish(struct mask *mask, struct buffer *out)
{
	if (out)
		buffer_add(out, buffer_slice(&mask->tail));
	buffer_release(&mask->tail);
	scan_reset(&mask->scan);
}

/* Masks the match that ends at `end`. Its `length` does not count spaces, which stay unmasked. */
static void mask_between_spaces(char *copy, struct slice text, size_t end, size_t length)
{
	for (; length; end--)
		if (text.data[end - 1] != ' ') {
			copy[end - 1] = '*';
			length--;
		}
}

static struct slice without_spaces(struct slice text, struct arena *arena)
{
	if (!slice_has(text, ' '))
		return text;

	char *joined = arena_new(arena, text.length, 1);
	size_t length = 0;
	for (size_t i = 0; i < text.length; i++) {
		char byte = text.data[i];
		joined[length] = byte;
		length += byte != ' ';
	}
	return slice_make(joined, length);
}

static char *copy_once(char *copy, struct slice text, struct arena *arena)
{
	return copy ? copy : slice_copy(arena_new(arena, text.length, 1), text);
}

struct slice scrub_text(const struct scanner *scanner, bool *found, struct slice text,
                        struct arena *arena)
{
	if (text.length < scanner_shortest(scanner))
		return text;

	/* A line fold or a control inside a secret has become a space, so search without spaces too. */
	struct slice joined = without_spaces(text, arena);
	if (scanner_rules_out(scanner, text) &&
	    (joined.length == text.length || scanner_rules_out(scanner, joined)))
		return text;

	struct scan scan = {0};
	struct slice rest = text;
	char *copy = NULL;
	for (size_t length; (length = scanner_next(scanner, &scan, &rest));) {
		copy = copy_once(copy, text, arena);
		memset(copy + text.length - rest.length - length, '*', length);
	}
	scan_reset(&scan);
	rest = joined;
	for (size_t length, end = 0, counted = 0;
	     joined.length < text.length && (length = scanner_next(scanner, &scan, &rest));) {
		for (; counted < joined.length - rest.length; end++)
			counted += text.data[end] != ' ';
		copy = copy_once(copy, text, arena);
		mask_between_spaces(copy, text, end, length);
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
