/*
 * A message is read as it arrives, and copied without its hidden tools. None of it is sent until it
 * has ended and is known to be valid. Both the reading and the sending go in bounded steps.
 */
#include "daemon/inspect/mcp/mcp_listing.h"

#include "base/codec/sse.h"
#include "base/memory.h"
#include "base/text/name.h"
#include "policy/inspect/specs/mcp.h"

#include <stdlib.h>

enum {
	READ_STEP = 1024,
	SEND_STEP = 16 * 1024,
};

/* How deep a value is in its message. */
enum {
	MESSAGE,
	RESULT,
	TOOLS,
	TOOL,
	NAME,
};

/* What is known of the body, or of one event's data. It starts as zero. */
struct reading {
	struct json_listener listener;
	struct json_pass *pass;
	struct slice unread, uncopied; /* both are ends of the piece that is being read */
	bool has_object, is_invalid, is_batch, has_hidden;
	size_t kept_end;  /* in `shorter`: after the list's bracket, or its last tool that is kept */
	bool has_kept;    /* in this list */
	bool drops_comma; /* the next one, because every tool before it is hidden */
	bool has_name, is_callable;
};

struct listing {
	struct filter filter;
	const struct inspection *inspection;
	struct reading reading;
	struct buffer shorter; /* the body, or the event's lines of data, without the hidden tools */
	bool is_sending;

	/* Only for a stream. */
	struct sse_reader events;
	struct buffer held;   /* the line, or the event from its first line of data on, as it came */
	struct buffer others; /* the lines among those that have no data */
	size_t line_start;    /* in `others` */
};

/* Copies what the pass has read since the last call. */
static void copy_read(struct listing *listing)
{
	struct reading *reading = &listing->reading;
	struct slice text =
		slice_head(reading->uncopied, reading->uncopied.length - reading->unread.length);

	reading->uncopied = reading->unread;
	if (reading->drops_comma && slice_has(text, ',')) {
		struct slice space;
		slice_cut(&text, ',', &space);
		buffer_add(&listing->shorter, space);
		reading->drops_comma = false;
	}
	buffer_add(&listing->shorter, text);
}

static bool is_callable(const struct listing *listing, struct slice name)
{
	return name.length <= JSON_TEXT_MAX &&
	       inspection_permits(listing->inspection, &(struct intent_act){&act_mcp_tool, name});
}

static bool is_member(const struct json_value *value, const char *key, enum strict_json_kind kind)
{
	return value->kind == kind && name_equal_folded(value->key, slice_of(key));
}

static bool wants(struct listing *listing, const struct json_value *value)
{
	struct reading *reading = &listing->reading;

	if (value->depth == 0 && value->kind == STRICT_ARRAY)
		return reading->is_batch = true;
	switch (value->depth - reading->is_batch) {
	case MESSAGE:
		return value->kind == STRICT_OBJECT;
	case RESULT:
		return is_member(value, "result", STRICT_OBJECT);
	case TOOLS:
		copy_read(listing);
		reading->kept_end = buffer_length(&listing->shorter);
		reading->has_kept = false;
		return is_member(value, "tools", STRICT_ARRAY);
	case TOOL:
		reading->has_name = false;
		return true;
	default:
		return is_member(value, "name", STRICT_STRING);
	}
}

static enum json_interest begin_value(struct json_listener *listener,
                                      const struct json_value *value)
{
	return wants(CONTAINER_OF(listener, struct listing, reading.listener), value) ? JSON_READ
	                                                                              : JSON_SKIP;
}

static void end_tool(struct listing *listing)
{
	struct reading *reading = &listing->reading;

	copy_read(listing);
	if (reading->has_name ? reading->is_callable : is_callable(listing, SLICE(""))) {
		reading->kept_end = buffer_length(&listing->shorter);
		reading->has_kept = true;
	} else {
		buffer_truncate(&listing->shorter, reading->kept_end);
		reading->has_hidden = true;
		reading->drops_comma = !reading->has_kept;
	}
}

static void end_value(struct json_listener *listener, const struct json_value *value)
{
	struct listing *listing = CONTAINER_OF(listener, struct listing, reading.listener);
	struct reading *reading = &listing->reading;
	size_t batch = reading->is_batch;

	if (value->depth == batch + NAME) {
		reading->has_name = true;
		reading->is_callable = is_callable(listing, value->text);
	} else if (value->depth == batch + TOOL) {
		end_tool(listing);
	} else if (value->depth == batch + TOOLS) {
		reading->drops_comma = false;
	}
}

static void read_text(struct listing *listing, struct slice text)
{
	struct reading *reading = &listing->reading;
	struct failure failure;

	if (!reading->pass) {
		reading->pass = json_pass_new();
		reading->listener = (struct json_listener){.begin = begin_value, .end = end_value};
		json_pass_listen(reading->pass, &reading->listener);
	}
	reading->has_object |= slice_has(text, '{');
	reading->unread = reading->uncopied = text;
	while (reading->unread.length && !reading->is_invalid)
		reading->is_invalid = !json_pass_step(reading->pass, &reading->unread, &failure);
	reading->unread = SLICE("");
	copy_read(listing);
}

/* Text that holds no object, as in a ping, need not be JSON. */
static bool end_reading(struct reading *reading)
{
	struct failure failure;
	bool is_valid =
		!reading->has_object || (!reading->is_invalid && json_pass_finish(reading->pass, &failure));

	json_pass_free(reading->pass);
	*reading = (struct reading){0};
	return is_valid;
}

static void send_step(struct listing *listing, struct buffer *out)
{
	struct buffer *const parts[] = {&listing->others, &listing->shorter, &listing->held};

	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		buffer_add(out, slice_head(buffer_slice(parts[i]), SEND_STEP));
		buffer_consume(parts[i], SEND_STEP);
		listing->is_sending = buffer_length(parts[i]) > 0;
		if (listing->is_sending)
			return;
		buffer_release(parts[i]);
	}
}

static bool has_overflowed(const struct listing *listing)
{
	return listing->held.overflowed || listing->shorter.overflowed;
}

static enum reason end_step(struct listing *listing, struct slice rest)
{
	listing->filter.held = buffer_length(&listing->held) + buffer_length(&listing->shorter) +
	                       buffer_length(&listing->others) + json_pass_size(listing->reading.pass);
	if (has_overflowed(listing))
		return REASON_TOO_LARGE;
	return rest.length || listing->is_sending ? filter_pause(&listing->filter, rest) : REASON_NONE;
}

static enum reason feed_body(struct filter *filter, struct slice data, struct buffer *out)
{
	struct listing *listing = (struct listing *)filter;

	if (listing->is_sending)
		send_step(listing, out);
	else
		read_text(listing, slice_head(data, READ_STEP));
	return end_step(listing, slice_skip(data, READ_STEP));
}

static enum reason finish_body(struct filter *filter, struct buffer *out)
{
	struct listing *listing = (struct listing *)filter;

	if (!end_reading(&listing->reading))
		return REASON_ORIGIN_MALFORMED;
	send_step(listing, out);
	return end_step(listing, SLICE(""));
}

/* Ends an event, or a line outside an event's data. False if the data cannot be read. */
static bool end_held(struct listing *listing, struct slice line_end, struct buffer *out)
{
	bool has_hidden = listing->reading.has_hidden;

	if (!end_reading(&listing->reading))
		return false;
	if (has_hidden) {
		buffer_release(&listing->held);
		/* After a CR an LF may still follow, which must not make a second empty line. */
		buffer_add(&listing->shorter, line_end);
	} else {
		buffer_release(&listing->others);
		buffer_release(&listing->shorter);
	}
	listing->line_start = 0;
	send_step(listing, out);
	return true;
}

/* Lines pass at once, except from an event's first line of data to the event's end. */
static bool take_piece(struct listing *listing, struct sse_piece piece, struct buffer *out)
{
	bool is_line_sent = piece.token == SSE_LINE_FEED && buffer_length(&listing->held) == 0;
	bool has_data = buffer_length(&listing->shorter) > 0;

	buffer_add(is_line_sent ? out : &listing->held, piece.bytes);
	if (has_overflowed(listing) || piece.token == SSE_LINE_FEED)
		return true;
	if (piece.token == SSE_OTHER) {
		buffer_add(&listing->others, piece.bytes);
	} else if (piece.token == SSE_DATA_START) {
		buffer_truncate(&listing->others, listing->line_start);
		buffer_add_text(&listing->shorter, "data:");
	} else if (piece.token == SSE_DATA || piece.token == SSE_DATA_END) {
		read_text(listing, piece.token == SSE_DATA ? piece.bytes : SLICE("\n"));
	} else if (piece.token == SSE_OTHER_END && has_data) {
		buffer_add_byte(&listing->others, '\n');
		listing->line_start = buffer_length(&listing->others);
	} else {
		return end_held(listing, piece.bytes, out);
	}
	return true;
}

static enum reason feed_events(struct filter *filter, struct slice data, struct buffer *out)
{
	struct listing *listing = (struct listing *)filter;
	struct slice input = slice_head(data, READ_STEP);
	size_t length = input.length;

	if (listing->is_sending)
		send_step(listing, out);
	while (input.length && !listing->is_sending && !has_overflowed(listing))
		if (!take_piece(listing, sse_reader_next(&listing->events, &input), out))
			return REASON_ORIGIN_MALFORMED;
	return end_step(listing, slice_skip(data, length - input.length));
}

static void release(struct filter *filter)
{
	struct listing *listing = (struct listing *)filter;

	json_pass_free(listing->reading.pass);
	buffer_release(&listing->shorter);
	buffer_release(&listing->held);
	buffer_release(&listing->others);
	free(listing);
}

struct filter *mcp_listing_new(const struct inspection *inspection, bool is_stream)
{
	/* An event that has not ended when the stream does is dropped, as a client would drop it. */
	static const struct filter_kind events = {feed_events, NULL, release};
	static const struct filter_kind body = {feed_body, finish_body, release};
	struct listing *listing = NEW(struct listing);

	listing->filter.kind = is_stream ? &events : &body;
	listing->inspection = inspection;
	listing->held = listing->shorter = listing->others = buffer_growing(HELD_BODY_MAX);
	return &listing->filter;
}
