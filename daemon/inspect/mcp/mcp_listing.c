#include "daemon/inspect/mcp/mcp_listing.h"

#include "base/memory.h"
#include "daemon/inspect/json/strict_json.h"
#include "policy/inspect/specs/mcp.h"

#include <stdlib.h>

struct listing {
	struct filter filter;
	const struct inspection *inspection;
	struct buffer held;         /* the body, or the event from its first data line on */
	struct buffer data, others; /* that event's data, and its other lines */
	size_t line_start;          /* in `held` */
	bool after_cr, has_begun;
};

static bool is_callable(const struct inspection *inspection, struct slice tool)
{
	SCOPED(arena_release) struct arena scratch = {0};
	struct intent_act act = {&act_mcp_tool,
	                         strict_json_text(strict_json_get(tool, "name"), &scratch)};
	struct failure failure;

	return strict_json_is_clear(tool, &failure) && inspection_permits(inspection, &act);
}

/* Adds `*rest` up to the end of this message's list, less the hidden tools, if it has any. */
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

/* Adds nothing if nothing is hidden. Text that holds no object, as in a ping, is left alone. */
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

static bool end_event(struct listing *listing, struct buffer *out)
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
	/* An LF may still follow, which must not make a second blank line. */
	buffer_add_text(out, listing->after_cr ? "\r" : "\n");
	return true;
}

/* The format is in the HTML standard, 9.2.6. The held bytes end with this line's CR or LF. */
static bool end_line(struct listing *listing, struct buffer *out)
{
	struct slice line = slice_skip(buffer_slice(&listing->held), listing->line_start);
	bool is_sound = true;

	line.length--;
	listing->line_start = buffer_length(&listing->held);
	if (!listing->has_begun)
		slice_take_prefix(&line, SLICE("\xef\xbb\xbf"));
	listing->has_begun = true;

	bool is_data = slice_take_prefix(&line, SLICE("data:"));
	if (is_data || (line.length && buffer_length(&listing->data))) {
		buffer_add(is_data ? &listing->data : &listing->others, line);
		buffer_add_byte(is_data ? &listing->data : &listing->others, '\n');
		return true;
	}
	if (buffer_length(&listing->data))
		is_sound = end_event(listing, out);
	else
		buffer_add(out, buffer_slice(&listing->held));
	forget(listing);
	return is_sound;
}

static enum reason feed_events(struct filter *filter, struct slice data, struct buffer *out)
{
	struct listing *listing = (struct listing *)filter;

	while (data.length && !listing->held.overflowed) {
		size_t length = 0;

		if (listing->after_cr && slice_take_prefix(&data, SLICE("\n"))) {
			buffer_add_byte(buffer_length(&listing->held) ? &listing->held : out, '\n');
			listing->line_start = buffer_length(&listing->held);
		}
		while (length < data.length && data.data[length] != '\r' && data.data[length] != '\n')
			length++;
		buffer_add(&listing->held, slice_head(data, length + 1));
		listing->after_cr = length < data.length && data.data[length] == '\r';
		if (length < data.length && !listing->held.overflowed && !end_line(listing, out))
			return REASON_ORIGIN_MALFORMED;
		data = slice_skip(data, length + 1);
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
	/* A client drops an event that has not ended, and so does this. */
	static const struct filter_kind events = {feed_events, NULL, release};
	static const struct filter_kind body = {feed_body, finish_body, release};
	struct listing *listing = NEW(struct listing);

	listing->filter.kind = is_stream ? &events : &body;
	listing->inspection = inspection;
	listing->held = listing->data = listing->others = buffer_growing(HELD_BODY_MAX);
	return &listing->filter;
}
