/* The filter that scans a compressed body for secrets, and ends the answer if it finds one. */
#include "base/memory.h"
#include "broker/scrub/scrub.h"

#include <stdlib.h>

enum {
	WAITING_MAX = 1024 * 1024,
	/* The filter pauses once it has read or decoded this much. Both kinds of byte cost time. */
	PART_MAX = 4 * 1024,
	ROOM_SIZE = 16 * 1024,
	/* The last bytes of a piece are a part of their own, so that only they may have to wait. */
	LAST_PART = 256,
	/*
	 * Compressed bytes often end with the first bytes of a match by chance. Holding those back
	 * would delay a whole event of a stream, so a raw tail shorter than this is not held back.
	 */
	RAW_TAIL_LEAST = 8,
};

/* Compressed bytes that are passed on together, after all that they decode to has been scanned. */
struct part {
	bool is_open;    /* it has more to decode */
	size_t unread;   /* the decoder has not taken this many of its last bytes */
	size_t before;   /* how many of the waiting bytes had been scanned when it began */
	size_t expanded; /* how many bytes it has decoded to */
};

struct compressed {
	struct filter filter;
	const struct scanner *scanner;
	bool *found;
	struct decoder *decoder;
	struct scan decoded_state, raw_state; /* every coding can carry uncompressed comments */
	struct buffer waiting;                /* it ends with the latest part */
	struct part part;
};

static bool has_match(struct compressed *scrub, struct scan *state, struct slice text)
{
	bool match = scanner_next(scrub->scanner, state, &text) > 0;

	*scrub->found |= match;
	return match;
}

/* How many of the waiting bytes have been decoded and scanned. No part may be open. */
static size_t scanned(const struct compressed *scrub)
{
	size_t length = buffer_length(&scrub->waiting);

	return length - size_min(decoder_pending(scrub->decoder), length);
}

/* Takes the next part from the front of `*data`. False on a match, or if too much is waiting. */
static bool open_part(struct compressed *scrub, struct slice *data)
{
	size_t length = data->length > LAST_PART ? data->length - LAST_PART : data->length;
	struct slice bytes = slice_head(*data, size_min(length, PART_MAX));

	*data = slice_skip(*data, bytes.length);
	scrub->part = (struct part){.is_open = true, .unread = bytes.length, .before = scanned(scrub)};
	buffer_add(&scrub->waiting, bytes);
	return !scrub->waiting.overflowed && !has_match(scrub, &scrub->raw_state, bytes);
}

/* Decodes and scans some of the open part, and adds the size to `*total`. False ends the answer. */
static bool decode(struct compressed *scrub, size_t *total)
{
	char room[ROOM_SIZE];
	struct buffer decoded = buffer_fixed(room, sizeof room);
	struct part *part = &scrub->part;
	struct slice waiting = buffer_slice(&scrub->waiting);
	struct slice input = slice_skip(waiting, waiting.length - part->unread);
	enum decoder_result result = decoder_read(scrub->decoder, &input, &decoded, sizeof room);

	part->is_open = result == DECODER_HAS_MORE;
	part->unread = input.length;
	part->expanded += buffer_length(&decoded);
	*total += buffer_length(&decoded);
	if (!has_match(scrub, &scrub->decoded_state, buffer_slice(&decoded)))
		return result != DECODER_FAILED;
	explicit_bzero(room, sizeof room);
	return false;
}

/* Passes bytes on once all their decoded output lies before the tail that could start a match. */
static void pass_on(struct compressed *scrub, struct buffer *out)
{
	struct slice waiting = buffer_slice(&scrub->waiting);
	size_t tail = scanner_tail(scrub->scanner, &scrub->decoded_state);
	size_t raw_tail = scanner_tail(scrub->scanner, &scrub->raw_state), safe = 0;

	raw_tail = raw_tail < RAW_TAIL_LEAST ? 0 : size_min(raw_tail, waiting.length);
	if (tail <= scrub->part.expanded)
		safe = tail ? scrub->part.before : scanned(scrub);
	safe = size_min(safe, waiting.length - raw_tail);
	buffer_add(out, slice_head(waiting, safe));
	buffer_consume(&scrub->waiting, safe);
}

static enum reason feed(struct filter *filter, struct slice data, struct buffer *out)
{
	struct compressed *scrub = (struct compressed *)filter;
	size_t given = data.length, decoded = 0;

	do {
		if ((!scrub->part.is_open && !open_part(scrub, &data)) || !decode(scrub, &decoded))
			return REASON_UNSCANNABLE;
		if (!scrub->part.is_open)
			pass_on(scrub, out);
	} while (data.length && given - data.length < PART_MAX && decoded < ROOM_SIZE);
	if (buffer_length(&scrub->waiting) == 0)
		buffer_release(&scrub->waiting);
	filter->held = decoder_size(scrub->decoder) + buffer_length(&scrub->waiting);
	return scrub->part.is_open || data.length ? filter_pause(filter, data) : REASON_NONE;
}

static enum reason finish(struct filter *filter, struct buffer *out)
{
	struct compressed *scrub = (struct compressed *)filter;

	if (decoder_pending(scrub->decoder))
		return REASON_UNSCANNABLE;
	buffer_add(out, buffer_slice(&scrub->waiting));
	return REASON_NONE;
}

static void release(struct filter *filter)
{
	struct compressed *scrub = (struct compressed *)filter;

	decoder_free(scrub->decoder);
	scrub->waiting.sensitive = *scrub->found;
	buffer_release(&scrub->waiting);
	free(scrub);
}

struct filter *scrub_compressed_new(const struct scanner *scanner, enum content_coding coding,
                                    bool *found)
{
	static const struct filter_kind kind = {feed, finish, release};
	struct compressed *scrub = NEW(struct compressed);

	scrub->filter.kind = &kind;
	scrub->scanner = scanner;
	scrub->found = found;
	scrub->decoder = decoder_new(coding, DECODER_LENIENT);
	scrub->waiting = buffer_growing(WAITING_MAX);
	return &scrub->filter;
}
