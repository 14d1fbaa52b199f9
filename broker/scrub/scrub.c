#include "broker/scrub/scrub.h"

#include "base/memory.h"

#include <stdlib.h>

enum {
	GRPC_PREFIX_SIZE = 5 /* a flag byte and a four-byte length precede each message */
};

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

/* The filter for an uncompressed body. Only a gRPC stream uses the last two members. */
struct mask_filter {
	struct filter filter;
	struct mask mask;
	size_t prefix_read;
	uint32_t left; /* bytes left in the message; within the prefix, the length read so far */
};

static enum reason feed_plain(struct filter *filter, struct slice data, struct buffer *out)
{
	mask_feed(&((struct mask_filter *)filter)->mask, data, out);
	return REASON_NONE;
}

/* Advances through the framing. Returns how much of `data` is in the current prefix or message. */
static size_t follow_grpc(struct mask_filter *grpc, struct slice data)
{
	if (grpc->prefix_read < GRPC_PREFIX_SIZE) {
		if (grpc->prefix_read++ > 0)
			grpc->left = grpc->left << 8 | (uint8_t)data.data[0];
		return 1;
	}
	size_t count = size_min(data.length, grpc->left);
	grpc->left -= (uint32_t)count;
	return count;
}

static enum reason feed_grpc(struct filter *filter, struct slice data, struct buffer *out)
{
	struct mask_filter *grpc = (struct mask_filter *)filter;

	while (data.length) {
		size_t count = follow_grpc(grpc, data);
		mask_feed(&grpc->mask, slice_head(data, count), out);
		data = slice_skip(data, count);
		if (grpc->prefix_read == GRPC_PREFIX_SIZE && grpc->left == 0) {
			mask_finish(&grpc->mask, out);
			grpc->prefix_read = 0;
		}
	}
	return REASON_NONE;
}

static enum reason finish(struct filter *filter, struct buffer *out)
{
	mask_finish(&((struct mask_filter *)filter)->mask, out);
	return REASON_NONE;
}

static void release(struct filter *filter)
{
	finish(filter, NULL);
	free(filter);
}

static struct filter *mask_filter_new(const struct filter_kind *kind, struct mask mask)
{
	struct mask_filter *masking = NEW(struct mask_filter);

	masking->filter.kind = kind;
	masking->mask = mask;
	return &masking->filter;
}

struct filter *scrub_plain_new(const struct scanner *scanner, bool *found)
{
	static const struct filter_kind kind = {feed_plain, finish, release};

	return mask_filter_new(&kind, (struct mask){.scanner = scanner, .found = found});
}

struct filter *scrub_grpc_new(const struct scanner *scanner, bool *found)
{
	static const struct filter_kind kind = {feed_grpc, finish, release};

	return mask_filter_new(&kind, (struct mask){.scanner = scanner, .found = found});
}
