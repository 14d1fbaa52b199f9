#include "daemon/worker/http/origin_http1.h"

#include "base/memory.h"
#include "daemon/wire/http/request.h"
#include "daemon/wire/http1/http1_body.h"
#include "daemon/wire/http1/http1_write.h"
#include "daemon/worker/call/call.h"
#include "daemon/worker/dial/parent.h"

enum {
	STEPS_AT_ONCE = 16
};

struct back {
	struct side side;
	struct upstream *upstream;
	struct slice method; /* of the current call */
	bool chunked;        /* how the request is framed */
	bool heard;          /* the origin has sent something for this call */
	bool in_body, sent_all, upgraded;
	bool spent; /* the connection can serve no further call */
	struct http1_scan scan;
	struct http1_body body;
	struct http1_terms terms;
};

static struct back *back_of(const struct side *side)
{
	return CONTAINER_OF(side, struct back, side);
}

static struct buffer *output(const struct side *side)
{
	return stream_output(&back_of(side)->upstream->stream);
}

/*
 * An origin that expects no body may leave it unread, and then parse it as a second request that
 * keymoat never judged. So such a request is sent with "Connection: close".
 */
static void write_head(struct side *side, const struct message *request)
{
	SCOPED(buffer_release) struct buffer credentials = buffer_growing(REQUEST_HEAD_MAX);
	struct back *back = back_of(side);
	struct upstream *upstream = back->upstream;
	struct message framed = *request;
	struct failure ignored;

	*back = (struct back){
		.side = *side,
		.upstream = upstream,
		.method = request->method,
		.chunked = request->body == BODY_STREAMED,
		.spent = request->body != BODY_NONE && !request_takes_body(request),
	};
	if (upstream->asks_parent)
		(void)!parent_credentials(upstream->tenant->snapshot, &credentials, &ignored);
	framed.has_length |= request->body == BODY_NONE && request_takes_body(request);
	http1_write_request(
		output(side), &framed,
		&(struct http1_route){upstream->asks_parent, buffer_slice(&credentials), back->spent});
}

static void write_body(struct side *side, struct slice data)
{
	struct buffer *out = output(side);

	out->sensitive |= side->sends_secret;
	http1_write_body(out, back_of(side)->chunked, data);
}

static void write_end(struct side *side, const struct fields *trailers)
{
	struct back *back = back_of(side);

	back->sent_all = true;
	if (back->upgraded)
		stream_finish(&back->upstream->stream, true);
	else if (back->chunked)
		http1_write_last_chunk(output(side), trailers);
}

static bool has_room(const struct side *side)
{
	return stream_has_room(&back_of(side)->upstream->stream);
}

static void wake(struct side *side)
{
	task_schedule(&back_of(side)->upstream->task);
}

static void detach(struct side *side, enum ending ending)
{
	struct back *back = back_of(side);
	struct stream *stream = &back->upstream->stream;

	/* Any bytes after the response would be mistaken for the start of the next response. */
	back->spent |= ending != ENDING_WHOLE || !back->terms.persistent || stream->write_failed ||
	               buffer_length(&stream->in) || !stream_await_sent(stream);
	upstream_take_back(back->upstream, back->terms.idle_limit);
}

static void fail(struct back *back, enum reason reason, const char *cause)
{
	call_fail(back->side.call, &(struct failure){.reason = reason, .cause = cause});
}

/* Reads, and returns true if there is new input. If the connection has ended, ends the call. */
static bool need_more(struct back *back)
{
	static const struct failure unanswered = {
		.reason = REASON_CONNECT_FAILED,
		.cause = "the origin closed it without an answer",
	};
	struct stream *stream = &back->upstream->stream;
	bool unmarked = back->in_body && back->body.state == HTTP1_BODY_UNMARKED;

	if (stream_fill(stream))
		return true;
	if (stream->input == STREAM_OPEN)
		return false;
	if (!back->heard && back->upstream->reused)
		call_retry(back->side.call, RETRY_MAYBE_SEEN, &unanswered);
	else if (!back->heard)
		call_fail(back->side.call, &unanswered);
	else if (unmarked && stream->input == STREAM_ENDED)
		call_pass_end(&back->side, &(struct fields){0});
	else if (unmarked && stream->input == STREAM_CUT)
		call_pass_unproven_end(&back->side);
	else
		fail(back, REASON_ORIGIN_MALFORMED, "it is cut short");
	return false;
}

static bool parse_head(struct back *back, struct arena *arena, struct message *response,
                       struct failure *failure)
{
	struct buffer *in = &back->upstream->stream.in;
	struct http1_text text = {slice_head(buffer_slice(in), back->scan.length), back->scan.lines,
	                          arena};

	buffer_consume(in, text.bytes.length);
	back->scan = (struct http1_scan){0};
	back->terms = (struct http1_terms){0};
	if (!http1_parse_response(text, back->method, response, &back->terms, failure))
		return failure_set(failure, REASON_ORIGIN_MALFORMED, failure->cause);
	if (!back->upstream->asks_parent || response->status != 407)
		return true;
	*failure = parent_refusal(response->status);
	return false;
}

static bool read_head(struct back *back)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct slice input = buffer_slice(&back->upstream->stream.in);
	struct message response = {0};
	struct failure failure;

	back->heard |= input.length > 0;
	bool valid = http1_scan(&back->scan, HTTP1_RESPONSE, input, &failure);
	if (valid && !back->scan.done)
		return need_more(back);
	if (!valid || !parse_head(back, &arena, &response, &failure)) {
		fail(back, valid ? failure.reason : REASON_ORIGIN_MALFORMED, failure.cause);
		return false;
	}
	back->upgraded = response.status == 101;
	back->in_body = response.status >= 200 || back->upgraded;
	/* An origin that answers early may parse the rest of the request's body as a new request. */
	back->spent |= back->in_body && !back->sent_all;
	back->spent |= back->terms.untidy;
	back->body = http1_body_of(&response);
	call_pass_head(&back->side, &response);
	return true;
}

static bool read_body(struct back *back)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct buffer *in = &back->upstream->stream.in;
	struct http1_piece piece;
	struct failure failure;

	if (!http1_body_step(&back->body, buffer_slice(in), &arena, &piece, &failure)) {
		fail(back, REASON_ORIGIN_MALFORMED, failure.cause);
		return false;
	}
	back->spent |= back->body.untidy;
	buffer_consume(in, piece.consumed);
	if (piece.data.length)
		call_pass_body(&back->side, piece.data);
	if (piece.ended && back->side.call)
		call_pass_end(&back->side, &piece.trailers);
	return piece.consumed || (back->side.call && need_more(back));
}

static void advance(struct upstream *upstream)
{
	struct back *back = upstream->state;
	struct side *side = &back->side;

	if (!side->call) {
		back->spent |= !stream_is_quiet(&upstream->stream, false);
		return;
	}
	if (stream_has_room(&upstream->stream))
		call_wake_other(side);
	for (int steps = 0; side->call && call_has_room(side); steps++) {
		if (steps == STEPS_AT_ONCE) {
			task_schedule(&upstream->task);
			return;
		}
		if (!(back->in_body ? read_body(back) : read_head(back)))
			break;
	}
	stream_rest(&upstream->stream);
}

static bool can_lend(const struct upstream *upstream)
{
	return upstream->pooled.lent == 0 && !((const struct back *)upstream->state)->spent;
}

static struct side *lend(struct upstream *upstream)
{
	return &((struct back *)upstream->state)->side;
}

static void start(struct upstream *upstream)
{
	static const struct side_kind kind = {write_head, write_body, write_end,
	                                      has_room,   wake,       detach};
	struct back *back = upstream->state = NEW(struct back);

	back->side.kind = &kind;
	back->upstream = upstream;
}

const struct driver http1_driver = {start, advance, can_lend, lend, NULL};
