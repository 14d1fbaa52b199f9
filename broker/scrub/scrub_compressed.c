/* The filter that scans a compressed body for secrets, and ends the answer if it finds one. */
#include "base/memory.h"
#include "broker/scrub/scrub.h"

#include <stdlib.h>

enum {
	WAITING_MAX = 1024 * 1024,
	ROOM_SIZE = 32 * 1024,
	/* The last bytes of a piece are decoded separately, so that only they may have to wait. */
	LAST_STEP = 256,
	/*
	 * Compressed bytes often end with the first bytes of a match by chance. Holding those back
	 * would delay a whole event of a stream, so a raw tail shorter than this is not held back.
	 */
	RAW_TAIL_LEAST = 8,
};

struct compressed {
	struct filter filter;
	const struct scanner *scanner;
	bool *found;
	struct decoder *decoder;
	struct scan decoded_state, raw_state; /* every coding can carry uncompressed comments */
	struct buffer waiting;
	size_t read; /* how many of those bytes the decoder has taken */
};

static bool has_match(struct compressed *scrub, struct scan *state, struct slice text)
{
	bool match = scanner_next(scrub->scanner, state, &text) > 0;

	*scrub->found |= match;
	return match;
}

/*
 * Decodes and scans the bytes, adding the decoded size to `*expanded`. False on a match or error.
 */
static bool decode(struct compressed *scrub, struct slice bytes, size_t *expanded)
{
	char room[ROOM_SIZE];
	enum decoder_result result =
		has_match(scrub, &scrub->raw_state, bytes) ? DECODER_FAILED : DECODER_HAS_MORE;

	while (result == DECODER_HAS_MORE) {
		struct buffer decoded = buffer_fixed(room, sizeof room);
		result = decoder_read(scrub->decoder, &bytes, &decoded, sizeof room);
		*expanded += buffer_length(&decoded);
		if (has_match(scrub, &scrub->decoded_state, buffer_slice(&decoded)))
			result = DECODER_FAILED;
	}
	if (*scrub->found)
		explicit_bzero(room, sizeof room);
	return result != DECODER_FAILED;
}

/* How many of the waiting bytes have been decoded and scanned. */
static size_t scanned(const struct compressed *scrub)
{
	return scrub->read - size_min(decoder_pending(scrub->decoder), scrub->read);
}

static void pass_on(struct compressed *scrub, size_t count, struct buffer *out)
{
	buffer_add(out, slice_head(buffer_slice(&scrub->waiting), count));
	buffer_consume(&scrub->waiting, count);
	scrub->read -= count;
}

/* Passes bytes on once all their decoded output lies before the tail that could start a match. */
static bool take_step(struct compressed *scrub, size_t count, struct buffer *out)
{
	size_t before = scanned(scrub), expanded = 0, safe = 0;

	if (!decode(scrub, slice_head(slice_skip(buffer_slice(&scrub->waiting), scrub->read), count),
	            &expanded))
		return false;
	scrub->read += count;

	size_t tail = scanner_tail(scrub->scanner, &scrub->decoded_state);
	size_t raw_tail = scanner_tail(scrub->scanner, &scrub->raw_state);
	raw_tail = raw_tail < RAW_TAIL_LEAST ? 0 : size_min(raw_tail, scrub->read);
	if (tail <= expanded)
		safe = tail ? before : scanned(scrub);
	pass_on(scrub, size_min(safe, scrub->read - raw_tail), out);
	return true;
}

static enum reason feed(struct filter *filter, struct slice data, struct buffer *out)
{
	struct compressed *scrub = (struct compressed *)filter;

	buffer_add(&scrub->waiting, data);
	size_t unread = buffer_length(&scrub->waiting) - scrub->read;
	if (scrub->waiting.overflowed)
		return REASON_UNSCANNABLE;

	size_t last = size_min(unread, LAST_STEP);
	bool clean = take_step(scrub, unread - last, out) && take_step(scrub, last, out);
	if (buffer_length(&scrub->waiting) == 0)
		buffer_release(&scrub->waiting);
	filter->held = decoder_size(scrub->decoder) + buffer_length(&scrub->waiting);
	return clean ? REASON_NONE : REASON_UNSCANNABLE;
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
