/* The filter that masks secrets in the WebSocket messages from an origin. */
#include "base/memory.h"
#include "base/reader.h"
#include "daemon/wire/websocket/websocket_frames.h"
#include "daemon/worker/secrets/websocket_filters.h"

#include <stdlib.h>

enum {
	WAITING_MAX = 1024 * 1024
};

/*
 * The payloads of a message are masked as one stream. Headers and control frames wait in `marks`,
 * each with its offset in that stream, and are put back as the masked bytes come out.
 */
struct scrub {
	struct filter filter;
	struct frames frames;
	struct mask mask;
	struct buffer marks;
	uint64_t fed, emitted;
	struct buffer control;
};

static void add_mark(struct scrub *scrub, struct slice bytes)
{
	buffer_add_number(&scrub->marks, scrub->fed, 8);
	buffer_add_counted(&scrub->marks, bytes, 1);
}

static void emit(struct scrub *scrub, struct slice payload, struct buffer *out)
{
	for (;;) {
		struct reader marks = reader_of(buffer_slice(&scrub->marks));
		uint64_t before = reader_number(&marks, 8) - scrub->emitted;
		struct slice mark = reader_counted(&marks, 1);
		bool is_due = !marks.failed && before <= payload.length;
		struct slice part = is_due ? slice_head(payload, (size_t)before) : payload;

		buffer_add(out, part);
		scrub->emitted += part.length;
		payload = slice_skip(payload, part.length);
		if (!is_due)
			return;
		buffer_add(out, mark);
		buffer_consume(&scrub->marks, buffer_length(&scrub->marks) - marks.rest.length);
	}
}

static void take_control(struct scrub *scrub, const struct frame_piece *piece)
{
	SCOPED(arena_release) struct arena arena = {0};

	if (piece->header.length)
		add_mark(scrub, piece->header);
	buffer_add(&scrub->control, piece->payload);
	if (!piece->ends_frame)
		return;
	add_mark(scrub, scrub_text(scrub->mask.scanner, scrub->mask.found,
	                           buffer_slice(&scrub->control), &arena));
	buffer_release(&scrub->control);
}

static void take_data(struct scrub *scrub, const struct frame_piece *piece, struct buffer *masked)
{
	if (piece->header.length)
		add_mark(scrub, piece->header);
	scrub->fed += piece->payload.length;
	mask_feed(&scrub->mask, piece->payload, masked);
	if (piece->ends_frame && scrub->frames.is_final)
		mask_finish(&scrub->mask, masked);
}

static enum reason feed(struct filter *filter, struct slice data, struct buffer *out)
{
	struct scrub *scrub = (struct scrub *)filter;

	while (data.length) {
		SCOPED(buffer_release) struct buffer masked = buffer_growing(out->limit);
		struct frame_piece piece;

		if (!frames_step(&scrub->frames, &data, &piece) || scrub->frames.is_masked)
			return REASON_UNSCANNABLE;
		if (frames_in_control(&scrub->frames))
			take_control(scrub, &piece);
		else
			take_data(scrub, &piece, &masked);
		if (scrub->marks.overflowed || masked.overflowed)
			return REASON_UNSCANNABLE;
		emit(scrub, buffer_slice(&masked), out);
	}
	return REASON_NONE;
}

static void release(struct filter *filter)
{
	struct scrub *scrub = (struct scrub *)filter;

	mask_finish(&scrub->mask, NULL);
	buffer_release(&scrub->marks);
	buffer_release(&scrub->control);
	free(scrub);
}

struct filter *websocket_scrub_new(const struct scanner *scanner, bool *found)
{
	static const struct filter_kind kind = {feed, NULL, release};
	struct scrub *scrub = NEW(struct scrub);

	scrub->filter.kind = &kind;
	scrub->mask = (struct mask){.scanner = scanner, .found = found};
	scrub->marks = buffer_growing(WAITING_MAX);
	scrub->control = buffer_growing(FRAME_CONTROL_MAX);
	return &scrub->filter;
}
