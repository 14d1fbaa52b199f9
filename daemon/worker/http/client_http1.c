#include "daemon/worker/http/client_http1.h"

#include "base/memory.h"
#include "base/os/clock.h"
#include "daemon/wire/http/request.h"
#include "daemon/wire/http1/http1_body.h"
#include "daemon/wire/http1/http1_write.h"
#include "daemon/worker/call/call.h"

/*
 * A client that has closed its sending half may still be reading, or it may be gone. The two look
 * the same, so it gets this long.
 */
#define HALF_CLOSED_TIMEOUT (2 * SECOND)

struct front {
	struct stage stage;
	struct side side;
	struct client *client;
	connect_handler *on_connect;
	enum {
		AWAITING_HEAD,
		READING_BODY, /* if the call has ended, the body is discarded */
		AWAITING_ANSWER,
	} state;
	struct http1_scan scan;
	struct http1_body body;
	struct http1_terms terms;
	bool idle;              /* between requests, with no byte of the next */
	bool awaits_continue;   /* sent Expect: 100-continue, and may never send its body */
	bool chunked, unmarked; /* how the answer is framed */
	bool upgraded;
	enum ending ending;
};

static struct front *front_of(const struct side *side)
{
	return CONTAINER_OF(side, struct front, side);
}

static struct buffer *output(struct front *front)
{
	if (front->client->stream.input != STREAM_OPEN)
		timer_set(&front->client->timer, HALF_CLOSED_TIMEOUT);
	return stream_output(&front->client->stream);
}

/* From here on the bytes in both directions are the WebSocket's. */
static void write_upgrade(struct front *front, const struct message *response)
{
	http1_write_response(output(front), response, false, NULL);
	front->upgraded = front->unmarked = true;
	front->terms.persistent = false;
	front->body = http1_body_of(response);
	front->state = READING_BODY;
	task_schedule(&front->client->task);
}

static void write_head(struct side *side, const struct message *response)
{
	struct front *front = front_of(side);
	struct http1_terms *terms = &front->terms;

	if (response->websocket) {
		write_upgrade(front, response);
		return;
	}
	if (response->status < 200) {
		front->awaits_continue = front->awaits_continue && response->status != 100;
		if (!terms->old_version)
			http1_write_response(output(front), response, false, NULL);
		return;
	}
	/*
	 * A body that the origin ends by closing is passed on the same way, so that the client can
	 * judge the end as it would without a proxy.
	 */
	front->chunked = response->body == BODY_STREAMED && !terms->old_version;
	front->unmarked = response->body != BODY_NONE && !response->has_length && !front->chunked;
	if (front->unmarked || front->awaits_continue ||
	    (front->client->tenant && !front->client->counted) ||
	    front->client->clients->phase == CLIENTS_DRAINING)
		terms->persistent = false;

	/* If such a body is cut short, even by the worker's death, the client must see a reset. */
	stream_set_abortive(&front->client->stream, front->unmarked);

	const char *connection = terms->old_version ? "keep-alive" : NULL;
	struct message framed = *response;
	framed.has_length |= response->body == BODY_NONE &&
	                     !response_is_bodiless(response->status, call_request(side->call)->method);
	http1_write_response(output(front), &framed, front->chunked,
	                     terms->persistent ? connection : "close");
}

static void write_body(struct side *side, struct slice data)
{
	http1_write_body(output(front_of(side)), front_of(side)->chunked, data);
}

static void write_end(struct side *side, const struct fields *trailers)
{
	if (front_of(side)->chunked)
		http1_write_last_chunk(output(front_of(side)), trailers);
}

static bool has_room(const struct side *side)
{
	return stream_has_room(&front_of(side)->client->stream);
}

static void wake(struct side *side)
{
	task_schedule(&front_of(side)->client->task);
}

static void detach(struct side *side, enum ending ending)
{
	struct front *front = front_of(side);

	front->ending = ending;
	timer_set(&front->client->timer, client_timeouts(front->client)->head);
	wake(side);
}

/* After an invalid request the start of the next one is unknown, so the connection must close. */
static void fail_request(struct front *front, const struct failure *failure)
{
	front->terms.persistent = false;
	front->state = AWAITING_ANSWER;
	if (front->side.call)
		call_fail(front->side.call, failure);
}

static void begin_call(struct front *front, struct http1_text text)
{
	struct call *call = call_new(front->client, &front->side);
	struct message *request = call_request(call);
	struct failure failure;

	text.arena = call_arena(call);
	text.bytes = arena_copy(text.arena, text.bytes);
	if (!http1_parse_request(text, request, &front->terms, &failure)) {
		fail_request(front, &failure);
		return;
	}
	front->body = http1_body_of(request);
	front->state = request->body == BODY_NONE ? AWAITING_ANSWER : READING_BODY;
	front->awaits_continue = request->body != BODY_NONE && request_expects_continue(request);
	call_begin(call);
}

static bool read_head(struct front *front)
{
	struct client *client = front->client;
	struct buffer *in = &client->stream.in;
	struct failure failure;

	/* Some clients end a body with a spare line (RFC 9112, 2.2). */
	while (front->scan.length == 0 && slice_starts_with(buffer_slice(in), SLICE("\r\n")))
		buffer_consume(in, 2);
	if (front->idle && buffer_length(in)) {
		front->idle = false;
		timer_set(&client->timer, client_timeouts(client)->head);
	}
	if (!http1_scan(&front->scan, HTTP1_REQUEST, buffer_slice(in), &failure)) {
		call_new(client, &front->side);
		fail_request(front, &failure);
		return true;
	}
	if (!front->scan.done)
		return client_await_bytes(client);

	struct http1_text text = {slice_head(buffer_slice(in), front->scan.length), front->scan.lines,
	                          NULL};
	buffer_consume(in, text.bytes.length);
	timer_clear(&client->timer);
	if (front->on_connect && slice_starts_with(text.bytes, SLICE("CONNECT "))) {
		front->state = AWAITING_ANSWER;
		front->on_connect(client, text, &front->terms);
	} else {
		begin_call(front, text);
	}
	return true;
}

static bool read_body(struct front *front)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct stream *stream = &front->client->stream;
	struct side *side = &front->side;
	struct http1_piece piece;
	struct failure failure;

	if (!http1_body_step(&front->body, buffer_slice(&stream->in), &arena, &piece, &failure)) {
		fail_request(front, &failure);
		return true;
	}
	buffer_consume(&stream->in, piece.consumed);
	if (piece.consumed)
		front->awaits_continue = false;
	if (piece.consumed && !side->call)
		timer_set(&front->client->timer, client_timeouts(front->client)->head);
	if (side->call && piece.data.length)
		call_pass_body(side, piece.data);
	if (side->call && piece.ended)
		call_pass_end(side, &piece.trailers);
	if (piece.ended)
		front->state = AWAITING_ANSWER;
	if (piece.consumed || stream_fill(stream))
		return true;
	if (front->upgraded && stream->input == STREAM_ENDED && side->call) {
		front->state = AWAITING_ANSWER;
		call_pass_end(side, &piece.trailers);
		return true;
	}
	if (stream->input != STREAM_OPEN && side->call)
		client_close(front->client);
	else if (stream->input != STREAM_OPEN)
		client_finish(front->client, CLOSE_MODE_CLEAN);
	return false;
}

/* Reads a little ahead, to notice if the client has left. */
static bool await_origin(struct front *front)
{
	struct client *client = front->client;
	struct stream *stream = &client->stream;

	if (buffer_length(&stream->in) < REQUEST_HEAD_MAX && stream_fill(stream))
		return true;
	if (stream->input == STREAM_CUT || stream->input == STREAM_FAILED)
		client_close(client);
	else if (stream->input == STREAM_ENDED && !timer_is_set(&client->timer))
		timer_set(&client->timer, HALF_CLOSED_TIMEOUT);
	return false;
}

static bool end_exchange(struct front *front)
{
	struct client *client = front->client;

	if (front->ending != ENDING_WHOLE) {
		bool looks_whole = front->unmarked && front->ending == ENDING_BROKEN;
		client_finish(client, looks_whole ? CLOSE_MODE_RESET : CLOSE_MODE_UNSEALED);
	} else if (front->state == READING_BODY && !front->awaits_continue && !front->unmarked) {
		/* Many clients send all of the body before they read, and would never see the answer. */
		return read_body(front);
	} else if (!front->terms.persistent) {
		client_finish(client, CLOSE_MODE_CLEAN);
	} else {
		*front = (struct front){front->stage, front->side, client, front->on_connect, .idle = true};
		const struct timeouts *timeouts = client_timeouts(client);
		timer_set(&client->timer, client->counted ? timeouts->idle : timeouts->head);
	}
	return true;
}

static bool advance(struct client *client)
{
	struct front *front = (struct front *)client->stage;
	struct side *side = &front->side;

	if (client->stream.write_failed) {
		client_close(client);
		return false;
	}
	if (front->state == AWAITING_HEAD)
		return stream_has_room(&client->stream) && read_head(front);
	if (!side->call)
		return end_exchange(front);
	if (stream_has_room(&client->stream))
		call_wake_other(side);
	if (front->state == READING_BODY && call_has_room(side))
		return read_body(front);
	return await_origin(front);
}

static void expire(struct client *client)
{
	struct front *front = (struct front *)client->stage;

	/* A half-closed client that reads slowly is still there. The call's own deadline applies. */
	if (front->side.call && !stream_has_room(&client->stream))
		return;
	if (front->idle && stream_has_room(&client->stream))
		client_finish(client, CLOSE_MODE_CLEAN);
	else
		client_close(client);
}

static void review(struct client *client)
{
	struct front *front = (struct front *)client->stage;

	if (front->side.call)
		call_review(front->side.call);
}

static void leave(struct client *client)
{
	struct front *front = (struct front *)client->stage;

	if (front->side.call)
		call_abort(front->side.call);
}

void client_http1_start(struct client *client, connect_handler *on_connect)
{
	static const struct stage_kind stage_kind = {advance, expire, review, leave};
	static const struct side_kind side_kind = {write_head, write_body, write_end,
	                                           has_room,   wake,       detach};
	struct front *front = NEW(struct front);

	front->side.kind = &side_kind;
	front->client = client;
	front->on_connect = on_connect;
	client_enter(client, &front->stage, &stage_kind);
}
