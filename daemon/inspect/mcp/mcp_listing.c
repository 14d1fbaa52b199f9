#include "daemon/inspect/mcp/mcp_listing.h"

#include "base/codec/sse.h"
#include "base/memory.h"
#include "daemon/inspect/json/strict_json.h"
#include "policy/inspect/specs/mcp.h"

#include <stdlib.h>

struct listing {
	struct filter filter;
	const struct inspection *inspection;
	struct buffer held;         /* the body, or the event from its first data line on */
	struct buffer data, others; /* that event's data, and its other lines */
	size_t line_start;          /* in `held`; in a line of data, just after "data:" */
	struct sse_reader events;
};

static bool is_callable(const struct inspection *inspection, struct slice tool)
{
	SCOPED(arena_release) struct arena scratch = {0};
	struct intent_act act = {&act_mcp_tool,
	                         strict_json_text(strict_json_get(tool, "name"), &scratch)};
	struct failure failure;

	return strict_json_is_clear(tool, &failure) && inspection_permits(inspection, &act);
}

/*
 * If this message lists a tool that must be hidden, moves `*rest` to `out` up to the end of the
 * list, leaving out the hidden tools.
 */
static void cut_tools(const struct inspection *inspection, struct slice message, struct slice *rest,
                      struct buffer *out)
{
	SCOPED(buffer_release) struct buffer kept = buffer_growing(HELD_BODY_MAX);
	struct slice tools = strict_json_get(strict_json_get(message, "result"), "tools");
	bool hides = false;

	if (strict_json_kind(tools) != STRICT_ARRAY)
		return;
	for (struct strict_json_walk walk = {.rest = tools}; strict_json_next(&walk);) {
		if (is_callable(inspection, walk.value)) {
			buffer_add_text(&kept, buffer_length(&kept) ? "," : "");
			buffer_add(&kept, walk.value);
		} else {
			hides = true;
		}
	}
	if (!hides)
		return;
	size_t before = (size_t)(tools.data - rest->data);
	buffer_add(out, slice_head(*rest, before + 1));
	buffer_add(out, buffer_slice(&kept));
	*rest = slice_skip(*rest, before + tools.length - 1);
}

/*
 * Adds `text` without its hidden tools to `out`, or nothing if it has none. Text that holds no
 * object, as in a ping, is not read.
 */
static bool rewrite(const struct inspection *inspection, struct slice text, struct buffer *out)
{
	struct slice value, rest = text;
	struct failure failure;

	if (!slice_has(text, '{'))
		return true;
	if (!strict_json_read(text, &value, &failure))
		return false;
	if (strict_json_kind(value) != STRICT_ARRAY)
		cut_tools(inspection, value, &rest, out);
	else
		for (struct strict_json_walk walk = {.rest = value}; strict_json_next(&walk);)
			cut_tools(inspection, walk.value, &rest, out);
	if (buffer_length(out))
		buffer_add(out, rest);
	return true;
}

static enum reason count_held(struct listing *listing)
{
	listing->filter.held = buffer_length(&listing->held) + buffer_length(&listing->data) +
	                       buffer_length(&listing->others);
	return listing->held.overflowed ? REASON_TOO_LARGE : REASON_NONE;
}

static void forget(struct listing *listing)
{
	buffer_release(&listing->held);
	buffer_release(&listing->data);
	buffer_release(&listing->others);
	listing->line_start = 0;
}

static enum reason feed_body(struct filter *filter, struct slice data, struct buffer *out)
{
	struct listing *listing = (struct listing *)filter;

	(void)out;
	buffer_add(&listing->held, data);
	return count_held(listing);
}

static enum reason finish_body(struct filter *filter, struct buffer *out)
{
	SCOPED(buffer_release) struct buffer shorter = buffer_growing(HELD_BODY_MAX);
	struct listing *listing = (struct listing *)filter;

	if (!rewrite(listing->inspection, buffer_slice(&listing->held), &shorter))
		return REASON_ORIGIN_MALFORMED;
	buffer_add(out, buffer_slice(buffer_length(&shorter) ? &shorter : &listing->held));
	forget(listing);
	return count_held(listing);
}

static bool end_event(struct listing *listing, struct slice line_end, struct buffer *out)
{
	SCOPED(buffer_release) struct buffer shorter = buffer_growing(HELD_BODY_MAX);

	if (!rewrite(listing->inspection, buffer_slice(&listing->data), &shorter))
		return false;
	if (buffer_length(&shorter) == 0) {
		buffer_add(out, buffer_slice(&listing->held));
		return true;
	}
	buffer_add(out, buffer_slice(&listing->others));
	for (struct slice rest = buffer_slice(&shorter), line; slice_cut(&rest, '\n', &line);) {
		buffer_add_text(out, "data:");
		buffer_add(out, line);
		buffer_add_byte(out, '\n');
	}
	/* After a CR an LF may still follow, which must not make a second empty line. */
	buffer_add(out, line_end);
	return true;
}

/* Lines pass at once, except from an event's first line of data to the event's end. */
static bool end_line(struct listing *listing, struct sse_piece end, struct buffer *out)
{
	struct slice line = slice_skip(buffer_slice(&listing->held), listing->line_start);
	bool has_data = buffer_length(&listing->data), is_valid = true;

	listing->line_start = buffer_length(&listing->held);
	if (end.token == SSE_DATA_END || (end.token == SSE_OTHER_END && has_data)) {
		struct buffer *lines = end.token == SSE_DATA_END ? &listing->data : &listing->others;
		buffer_add(lines, slice_head(line, line.length - 1));
		buffer_add_byte(lines, '\n');
		return true;
	}
	if (has_data)
		is_valid = end_event(listing, end.bytes, out);
	else
		buffer_add(out, buffer_slice(&listing->held));
	forget(listing);
	return is_valid;
}

static enum reason feed_events(struct filter *filter, struct slice data, struct buffer *out)
{
	struct listing *listing = (struct listing *)filter;

	while (data.length && !listing->held.overflowed) {
		struct sse_piece piece = sse_reader_next(&listing->events, &data);
		bool is_line_sent = piece.token == SSE_LINE_FEED && buffer_length(&listing->held) == 0;

		buffer_add(is_line_sent ? out : &listing->held, piece.bytes);
		if (piece.token == SSE_OTHER || piece.token == SSE_DATA || listing->held.overflowed)
			continue;
		if (piece.token == SSE_DATA_START || piece.token == SSE_LINE_FEED)
			listing->line_start = buffer_length(&listing->held);
		else if (!end_line(listing, piece, out))
			return REASON_ORIGIN_MALFORMED;
	}
	return count_held(listing);
}

static void release(struct filter *filter)
{
	forget((struct listing *)filter);
	free(filter);
}

struct filter *mcp_listing_new(const struct inspection *inspection, bool is_stream)
{
	/* An event that has not ended when the stream does is dropped, as a client would drop it. */
	static const struct filter_kind events = {feed_events, NULL, release};
	static const struct filter_kind body = {feed_body, finish_body, release};
	struct listing *listing = NEW(struct listing);

	listing->filter.kind = is_stream ? &events : &body;
	listing->inspection = inspection;
	listing->held = listing->data = listing->others = buffer_growing(HELD_BODY_MAX);
	return &listing->filter;
}
