#include "daemon/wire/websocket/websocket.h"
#include "daemon/worker/call/call_internal.h"
#include "daemon/worker/call/call_state.h"

enum {
	PIECE_MAX = 32 * 1024,
	FILTERED_MAX = 4 * 1024 * 1024,
	/* What one sandbox's calls may have a worker hold at once. */
	HELD_BY_ONE_MAX = 16 * HELD_BODY_MAX,
};

static const struct fields no_trailers;

static bool is_gathering(const struct call *call)
{
	return call->holds_body && !call->request_done && !call->upgraded;
}

static bool is_inspecting(const struct call *call)
{
	return call->inspection && (call->inspection->is_reading || call->inspection->is_draining);
}

bool call_has_room(struct side *from)
{
	const struct call *call = from->call;

	if (from == call->back)
		from->stalled = !call->front->kind->has_room(call->front);
	else
		from->stalled = !is_gathering(call) && !is_inspecting(call) && !call->verdict.is_internal &&
		                (!call->back || buffer_length(&call->queued) ||
		                 !call->back->kind->has_room(call->back));
	return !from->stalled;
}

void call_send_queued(struct call *call, const struct fields *trailers)
{
	struct side *back = call->back;

	back->sends_secret = call->queued.sensitive;
	while (buffer_length(&call->queued) && back->kind->has_room(back)) {
		struct slice piece = slice_head(buffer_slice(&call->queued), PIECE_MAX);
		back->kind->body(back, piece);
		buffer_consume(&call->queued, piece.length);
		call_note_progress(call);
	}
	if (buffer_length(&call->queued))
		return;
	buffer_release(&call->queued);
	if (call->request_done && !call->request_sent) {
		call->request_sent = true;
		back->kind->end(back, trailers);
	}
}

void call_wake_other(const struct side *side)
{
	struct call *call = side->call;
	struct side *other = side == call->front ? call->back : call->front;

	if (side == call->back && buffer_length(&call->queued))
		call_send_queued(call, &no_trailers);
	if (other && other->stalled) {
		other->stalled = false;
		other->kind->wake(other);
	}
}

static size_t held_by(const struct filter *filter)
{
	return filter ? filter->held : 0;
}

static void recount_held(struct call *call)
{
	size_t held = buffer_length(&call->kept) + buffer_length(&call->queued) +
	              held_by(call->secrets.to_origin) + held_by(call->secrets.to_client) +
	              call->secrets.scanner_bytes +
	              (call->metering ? metering_held(call->metering) : 0) +
	              buffer_length(&call->secrets.answer.body) +
	              (call->inspection ? inspection_held(&call->inspection->inspection) : 0);

	call->counted_by->held_bytes = call->counted_by->held_bytes - call->counted_bytes + held;
	call->counted_bytes = held;
}

static void pass_head(struct call *call, const struct message *response)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct message scrubbed = *response;
	struct failure failure;

	if ((response->status == 101 &&
	     !websocket_check_response(&call->request, response, &failure)) ||
	    !call_secrets_receive(&call->secrets, &scrubbed, &arena, &failure) ||
	    (call->inspection && !inspect_receive(call, response, &scrubbed, &failure))) {
		call_fail(call, &failure);
		return;
	}
	if (response->status == 101) {
		call->upgraded = true;
		call->follows_frames = call->secrets.to_origin || call->metering;
		call->request_done = call->request_sent = false;
	}
	if (response->status >= 200 || call->upgraded) {
		buffer_release(&call->kept);
		recount_held(call);
		if (call->metering)
			metering_receive(call->metering, response);
		call->answered = true;
		call->log.outcome.status = response->status;
	}
	call->front->kind->head(call->front, &scrubbed);
	call_note_progress(call);
}

void call_pass_head(struct side *from, const struct message *response)
{
	struct call *call = from->call;
	struct held_answer *held = &call->secrets.answer;
	struct failure failure;

	if (!held->is_awaited)
		pass_head(call, response);
	else if (response->status < 200 && response->status != 101)
		pass_head(call, &(struct message){.status = response->status, .phrase = SLICE("")});
	else if (held_answer_begin(held, response, &failure))
		call_note_progress(call);
	else
		call_fail(call, &failure);
}

bool call_may_hold(struct call *call, struct failure *failure)
{
	recount_held(call);
	return call->counted_by->held_bytes <= HELD_BY_ONE_MAX ||
	       failure_set(failure, REASON_OVER_BUDGET,
	                   "too many of its bodies or tokens are being held");
}

/* False if the call has been refused for it. */
static bool count_held(struct call *call)
{
	struct failure failure;

	if (!call_may_hold(call, &failure))
		call_fail(call, &failure);
	return call->front != NULL;
}

static void gather(struct call *call, struct slice data)
{
	buffer_add(&call->kept, data);
	if (call->kept.overflowed)
		call_fail(call, &held_body_too_large);
	else if (count_held(call))
		timer_set(&call->timer, client_timeouts(call->client)->head);
}

/* NULL for `data` is the end of the body. False if the filter has cut the call. */
static bool run_filter(struct call *call, struct filter *filter, const struct slice *data,
                       struct buffer *out)
{
	enum reason reason = REASON_NONE;

	if (data)
		reason = filter->kind->feed(filter, *data, out);
	else if (filter->kind->finish)
		reason = filter->kind->finish(filter, out);
	if (reason == REASON_NONE && out->overflowed)
		reason = REASON_TOO_LARGE;
	if (reason == REASON_TOO_LARGE)
		call_fail(call, &(struct failure){.reason = reason, .status = 413});
	else if (reason != REASON_NONE)
		call_refuse(call, reason);
	return reason == REASON_NONE;
}

static void pass_to_origin(struct call *call, struct slice data)
{
	struct filter *filter = call->secrets.to_origin;

	call_note_progress(call);
	if (call->back->may_refuse && !call->answered)
		buffer_add(&call->kept, data);
	if (!filter)
		call->back->kind->body(call->back, data);
	else if (run_filter(call, filter, &data, &call->queued) && count_held(call))
		call_send_queued(call, &no_trailers);
}

static void give_to_client(struct call *call, struct slice data)
{
	call->follows_frames = call->follows_frames && frames_follow(&call->frames_to_client, data);
	call->front->kind->body(call->front, data);
}

static bool filter_to_client(struct call *call, const struct slice *data)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(FILTERED_MAX);

	if (!run_filter(call, call->secrets.to_client, data, &out) ||
	    ((call->inspection || call->secrets.to_client->held) && !count_held(call)))
		return false;
	if (buffer_length(&out))
		give_to_client(call, buffer_slice(&out));
	return true;
}

static void pass_to_client(struct call *call, struct slice data)
{
	if (call->secrets.to_client)
		filter_to_client(call, &data);
	else
		give_to_client(call, data);
}

/* Sends a held answer on, all but its end. False if the call has been refused. */
static bool pass_held_answer(struct call *call)
{
	struct held_answer *held = &call->secrets.answer;
	struct capture_context capturing = call_secrets_capture_context(&call->secrets);
	struct failure failure;
	struct slice body;

	if (!held_answer_finish(held, &capturing, &body, &failure)) {
		call_fail(call, &failure);
		return false;
	}
	pass_head(call, &held->head);
	if (call->front && body.length)
		pass_to_client(call, body);
	return call->front != NULL;
}

static void pass_body(struct side *from, struct slice data)
{
	struct call *call = from->call;
	struct failure failure;

	if (call->metering && !(from == call->front ? metering_read_request : metering_read_answer)(
							  call->metering, data, &failure)) {
		call_fail(call, &failure);
		return;
	}
	if (call->metering && metering_held(call->metering) && !count_held(call))
		return;
	if (from == call->front) {
		call->log.outcome.sent += data.length;
		if (call->verdict.is_internal)
			internal_body(call, data);
		else if (is_inspecting(call))
			inspect_body(call, data);
		else
			(is_gathering(call) ? gather : pass_to_origin)(call, data);
		return;
	}
	call->log.outcome.received += data.length;
	call_note_progress(call);
	if (!call->secrets.answer.is_awaited)
		pass_to_client(call, data);
	else if (!held_answer_add(&call->secrets.answer, data, &failure) ||
	         !call_may_hold(call, &failure))
		call_fail(call, &failure);
}

void call_pass_body(struct side *from, struct slice data)
{
	struct call *call = from->call;
	struct failure failure;
	bool is_paid =
		call_pay_body(call, from == call->front ? LIMIT_SENT : LIMIT_RECEIVED, &data, &failure);

	if (is_paid || data.length)
		pass_body(from, data);
	if (!is_paid && call->front)
		call_fail(call, &failure);
}

/* Trailers are dropped from a body that was held or filtered, whose end goes out on its own. */
static void end_request(struct call *call, const struct fields *trailers)
{
	struct filter *filter = call->secrets.to_origin;
	bool was_gathering = is_gathering(call);
	struct failure failure;

	call->request_done = true;
	if (call->verdict.is_internal) {
		internal_end(call);
		return;
	}
	if (trailers->count && verdict_allows(&call->verdict) &&
	    !call_secrets_check_trailers(&call->secrets, trailers, &failure)) {
		call_fail(call, &failure);
		return;
	}
	if (is_inspecting(call)) {
		inspect_end(call);
		return;
	}
	if (was_gathering) {
		call_record(call);
		return;
	}
	/* It came with the piece that ended an inspection, and goes out after what is kept. */
	if (!call->back)
		return;
	if (!call_pay_trailers(call, trailers, &failure)) {
		call_fail(call, &failure);
		return;
	}
	call->kept.overflowed |= trailers->count > 0;
	if (!filter || run_filter(call, filter, NULL, &call->queued))
		call_send_queued(call, filter ? &no_trailers : trailers);
}

void call_pass_end(struct side *from, const struct fields *trailers)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct call *call = from->call;

	if (from == call->back && call->secrets.answer.is_awaited) {
		if (!pass_held_answer(call))
			return;
		trailers = &no_trailers;
	}
	if (from == call->front) {
		end_request(call, trailers);
	} else if (!call->secrets.to_client || filter_to_client(call, NULL)) {
		struct fields scrubbed = call_secrets_receive_fields(&call->secrets, trailers, &arena);
		call->front->kind->end(call->front, &scrubbed);
		call_finish(call, ENDING_WHOLE, call->request_sent ? ENDING_WHOLE : ENDING_BROKEN);
	}
}

void call_pass_unproven_end(struct side *from)
{
	struct call *call = from->call;

	if (call->secrets.answer.is_awaited && !pass_held_answer(call))
		return;
	if (!call->secrets.to_client || filter_to_client(call, NULL))
		call_finish(call, ENDING_UNPROVEN, ENDING_BROKEN);
}
