#include "daemon/worker/call/call_pass.h"

#include "daemon/wire/websocket/websocket.h"
#include "daemon/worker/call/call_admit.h"
#include "daemon/worker/call/call_end.h"
#include "daemon/worker/call/call_inspect.h"
#include "daemon/worker/call/call_leaks.h"
#include "daemon/worker/call/call_origin.h"
#include "daemon/worker/call/call_packages.h"
#include "daemon/worker/call/call_state.h"
#include "daemon/worker/call/leaks_flag.h"
#include "daemon/worker/call/leaks_refuse.h"

enum {
	FILTERED_MAX = 4 * 1024 * 1024
};

/* How the response ends, once its filters are done. */
struct response_end {
	enum ending ending;
	struct fields trailers;
};

static const struct fields no_trailers;

static bool origin_has_room(const struct call *call)
{
	return call->back && !call_has_queued(call) && call->back->kind->has_room(call->back);
}

/* One task may pass many pieces of many calls, so a piece that is costly waits for the next. */
static bool must_wait(struct side *from, const struct filter_chain *chain)
{
	bool is_metered = from == from->call->front && from->call->metering;

	if ((!chain->first && !is_metered) ||
	    (!filter_chain_is_paused(chain) && (from->has_yielded || !time_share_must_yield())))
		return false;
	from->has_yielded = true;
	call_resume_later(from->call);
	return true;
}

bool call_has_room(struct side *from)
{
	struct call *call = from->call;

	if (from == call->back)
		from->stalled =
			!call->front->kind->has_room(call->front) || must_wait(from, &call->filters.to_client);
	else if (leaks_flag_is_behind(call))
		from->stalled = true;
	else if (call->state == CALL_INSPECTING)
		from->stalled = call->is_behind;
	else
		from->stalled = !call_takes_body(call) &&
		                (!origin_has_room(call) || must_wait(from, &call->filters.to_origin));
	return !from->stalled;
}

static void wake_if_stalled(struct side *side)
{
	if (side && side->stalled) {
		side->stalled = false;
		side->kind->wake(side);
	}
}

void call_wake_other(const struct side *side)
{
	struct call *call = side->call;
	struct side *other = side == call->front ? call->back : call->front;

	if (side == call->back && call_has_queued(call))
		call_send_queued(call, &no_trailers);
	if (filter_chain_is_paused(side == call->back ? &call->filters.to_origin
	                                              : &call->filters.to_client))
		call_resume_later(call);
	else
		wake_if_stalled(other);
}

/* Returns false, as each function below does once it has ended the call. */
static bool fail(struct call *call, const struct failure *failure)
{
	call_fail(call, failure);
	return false;
}

static bool count_held(struct call *call)
{
	struct failure failure;

	return call_may_hold(call, &failure) || fail(call, &failure);
}

/* NULL for `data` is the end of the body. */
static bool run_chain(struct call *call, struct filter_chain *chain, const struct slice *data,
                      struct buffer *out)
{
	enum reason reason = filter_chain_run(chain, data, out);

	if (filter_chain_is_paused(chain))
		call_resume_later(call);
	if (reason != REASON_NONE && call->filter_failure)
		return fail(call, call->filter_failure);
	return reason == REASON_NONE ||
	       fail(call, &(struct failure){.reason = reason,
	                                    .status = reason == REASON_TOO_LARGE ? 413 : 0});
}

static bool meter(struct call *call, struct slice data,
                  bool (*read)(struct metering *, struct slice, struct failure *))
{
	struct failure failure;

	if (!read(call->metering, data, &failure))
		return fail(call, &failure);
	return !metering_held(call->metering) || count_held(call);
}

static void send_request(struct call *call, struct slice data)
{
	struct filter_chain *chain = &call->filters.to_origin;

	call_note_progress(call);
	if (call->back->may_refuse && call->state == CALL_SENDING)
		buffer_add(&call->kept, data); /* for a retry */
	if (!chain->first)
		call->back->kind->body(call->back, data);
	else if (run_chain(call, chain, &data, &call->queued) && count_held(call))
		call_send_queued(call, &no_trailers);
}

static void pass_request(struct call *call, struct slice data)
{
	if (call->metering && !meter(call, data, metering_read_request))
		return;
	call->admission.log.outcome.sent += data.length;
	leaks_flag_watch(call, data);
	if (call_takes_body(call))
		call_take_body(call, data);
	else
		send_request(call, data);
}

static void give_to_client(struct call *call, struct slice data)
{
	call->follows_frames = call->follows_frames && frames_follow(&call->frames_to_client, data);
	call->front->kind->body(call->front, data);
}

/* NULL for `data` is the end of the body. */
static bool filter_response(struct call *call, const struct slice *data)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(FILTERED_MAX);
	struct filter_chain *chain = &call->filters.to_client;

	if (!run_chain(call, chain, data, &out) ||
	    ((call->inspections || call->metering || call->packages || filter_chain_held(chain)) &&
	     !count_held(call)))
		return false;
	if (buffer_length(&out))
		give_to_client(call, buffer_slice(&out));
	return true;
}

static void send_response(struct call *call, struct slice data)
{
	if (call->filters.to_client.first)
		filter_response(call, &data);
	else
		give_to_client(call, data);
}

static void pass_response(struct call *call, struct slice data)
{
	struct held_answer *held = &call->secrets.answer;
	struct failure failure;

	if (call->metering && !meter(call, data, metering_read_answer))
		return;
	call->admission.log.outcome.received += data.length;
	call_note_progress(call);
	if (!held->is_awaited)
		send_response(call, data);
	else if (!held_answer_add(held, data, &failure) || !call_may_hold(call, &failure))
		call_fail(call, &failure);
}

/*
 * In both directions a piece is charged, metered, and then either held or sent through the filter
 * chain. Only that chain changes bytes: see `enum filter_order`.
 */
void call_pass_body(struct side *from, struct slice data)
{
	struct call *call = from->call;
	bool is_request = from == call->front;
	struct failure failure;
	bool is_paid = admission_charge(&call->admission, is_request ? LIMIT_SENT : LIMIT_RECEIVED,
	                                &data, &failure);

	from->has_yielded = false;
	if (is_paid || data.length)
		(is_request ? pass_request : pass_response)(call, data);
	if (!is_paid && call->state != CALL_OVER)
		call_fail(call, &failure);
}

static void pass_head(struct call *call, const struct message *response)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct message scrubbed = *response;
	bool is_upgrade = response->status == 101;
	struct failure failure;

	if ((is_upgrade && !websocket_check_response(&call->request, response, &failure)) ||
	    !packages_receive(call, &scrubbed, &arena, &failure) ||
	    !call_secrets_receive(&call->secrets, &scrubbed, &arena, &failure) ||
	    !inspect_receive(call, response, &scrubbed, &failure)) {
		call_fail(call, &failure);
		return;
	}
	if (is_upgrade) {
		leaks_refuse_add_filter(call);
		call->follows_frames = call->filters.to_origin.first || call->metering;
		call->request_state = REQUEST_ARRIVING;
	}
	if (response->status >= 200 || is_upgrade) {
		call->state = is_upgrade ? CALL_UPGRADED : CALL_ANSWERING;
		if (call->unsent.length == 0)
			buffer_release(&call->kept);
		call_count_held(call);
		if (call->metering)
			filter_chain_add(&call->filters.to_client, FILTER_INSPECT,
			                 metering_receive(call->metering, response));
		call->admission.log.outcome.status = response->status;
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

static bool charge_trailers(struct call *call, const struct fields *trailers)
{
	struct failure failure;

	for (size_t i = 0; i < trailers->count; i++) {
		struct field field = trailers->items[i];
		if (!admission_charge(&call->admission, LIMIT_SENT, &field.name, &failure) ||
		    !admission_charge(&call->admission, LIMIT_SENT, &field.value, &failure))
			return fail(call, &failure);
	}
	return true;
}

/* The trailers of a body that was held or filtered are dropped. */
static void end_request(struct call *call, const struct fields *trailers)
{
	struct filter_chain *chain = &call->filters.to_origin;
	struct failure failure;

	call->request_state = REQUEST_RECEIVED;
	leaks_flag_note_received(call);
	if (trailers->count && (!call_leaks_check_trailers(call, trailers, &failure) ||
	                        (verdict_allows(&call->admission.verdict) &&
	                         !call_secrets_check_trailers(&call->secrets, trailers, &failure)))) {
		call_fail(call, &failure);
		return;
	}
	if (call_takes_body(call)) {
		call_take_end(call);
		return;
	}
	/* If the end came with the piece that ended an inspection, there is no origin to tell yet. */
	if (!call->back || !charge_trailers(call, trailers))
		return;
	call->kept.overflowed |= trailers->count > 0;
	if (!chain->first)
		call_send_queued(call, trailers);
	else if (run_chain(call, chain, NULL, &call->queued))
		call_send_queued(call, &no_trailers);
}

/* Sends the client the head and the body of a held answer. */
static bool pass_held_answer(struct call *call)
{
	struct held_answer *held = &call->secrets.answer;
	struct capture_context capturing = call_secrets_capture_context(&call->secrets);
	struct failure failure;
	struct slice body;

	if (!held_answer_finish(held, &capturing, &body, &failure))
		return fail(call, &failure);
	pass_head(call, &held->head);
	if (call->state != CALL_OVER && body.length)
		send_response(call, body);
	return call->state != CALL_OVER;
}

/* Sends the client whatever the call and its filters still hold of the response. */
static bool flush_response(struct call *call)
{
	if (call->secrets.answer.is_awaited && !pass_held_answer(call))
		return false;
	return !call->filters.to_client.first || filter_response(call, NULL);
}

static void finish_response(struct call *call, struct response_end end)
{
	bool is_whole = end.ending == ENDING_WHOLE;

	if (is_whole)
		call->front->kind->end(call->front, &end.trailers);
	call_finish(call, end.ending,
	            is_whole && call->request_state == REQUEST_SENT ? ENDING_WHOLE : ENDING_BROKEN);
}

/* The origin's side is free at once, though a filter may still have work to do. */
static void defer_end(struct call *call, struct response_end end)
{
	struct field *items = ARENA_NEW(&call->arena, struct field, end.trailers.count);
	bool is_whole = end.ending == ENDING_WHOLE && call->request_state == REQUEST_SENT;

	for (size_t i = 0; i < end.trailers.count; i++)
		items[i] = (struct field){arena_copy(&call->arena, end.trailers.items[i].name),
		                          arena_copy(&call->arena, end.trailers.items[i].value)};
	end.trailers.items = items;
	call->response_end = ARENA_NEW(&call->arena, struct response_end, 1);
	*call->response_end = end;
	timer_set(&call->timer, client_timeouts(call->client)->idle);
	call_detach(&call->back, is_whole ? ENDING_WHOLE : ENDING_BROKEN);
}

static void end_response(struct call *call, enum ending ending, const struct fields *trailers)
{
	SCOPED(arena_release) struct arena arena = {0};

	if (call->secrets.answer.is_awaited)
		trailers = &no_trailers;
	if (!flush_response(call))
		return;

	struct response_end end = {ending,
	                           call_secrets_receive_fields(&call->secrets, trailers, &arena)};
	if (filter_chain_is_paused(&call->filters.to_client))
		defer_end(call, end);
	else
		finish_response(call, end);
}

void call_pass_end(struct side *from, const struct fields *trailers)
{
	if (from == from->call->front)
		end_request(from->call, trailers);
	else
		end_response(from->call, ENDING_WHOLE, trailers);
}

void call_pass_unproven_end(struct side *from)
{
	end_response(from->call, ENDING_UNPROVEN, &no_trailers);
}

static void resume_request(struct call *call)
{
	struct filter_chain *chain = &call->filters.to_origin;

	if (call->back && call_is_received(call) && chain->first && !chain->has_ended &&
	    run_chain(call, chain, NULL, &call->queued))
		call_send_queued(call, &no_trailers);
	if (filter_chain_is_paused(chain) && origin_has_room(call) &&
	    run_chain(call, chain, &SLICE(""), &call->queued) && count_held(call))
		call_send_queued(call, &no_trailers);
	if (!filter_chain_is_paused(chain))
		wake_if_stalled(call->front);
}

static void resume_response(struct call *call)
{
	struct filter_chain *chain = &call->filters.to_client;

	if (filter_chain_is_paused(chain) && call->front->kind->has_room(call->front)) {
		call_note_progress(call);
		if (!filter_response(call, &SLICE("")))
			return;
	}
	if (filter_chain_is_paused(chain))
		return;
	if (call->response_end)
		finish_response(call, *call->response_end);
	else
		wake_if_stalled(call->back);
}

void call_resume(struct call *call)
{
	if (call->state < CALL_CONNECTING) {
		call_take_steps(call);
		return;
	}
	resume_request(call);
	if (call->state != CALL_OVER)
		resume_response(call);
}
