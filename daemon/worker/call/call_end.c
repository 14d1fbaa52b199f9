#include "daemon/worker/call/call_end.h"

#include "daemon/worker/call/call_inspect.h"
#include "daemon/worker/call/call_leaks.h"
#include "daemon/worker/call/call_packages.h"
#include "daemon/worker/call/call_state.h"
#include "daemon/worker/call/leaks_flag.h"

/* Completes the outcome, just before the record ends. */
static void conclude(struct call *call, bool is_whole)
{
	if (call->secrets.scrubbed)
		call->admission.log.outcome.flags |= AUDIT_SECRET_SCRUBBED;
	inspect_conclude(call);
	call_end_metering(call, is_whole);
	leaks_flag_end(call);
	call_leaks_conclude(call);
	packages_conclude(call);
}

static void finish(struct call *call, enum ending for_client, enum ending for_origin)
{
	conclude(call, for_client != ENDING_BROKEN);
	call->state = CALL_OVER;
	admission_end(&call->admission, for_client != ENDING_BROKEN);
	approval_requests_withdraw(&call->filing);
	pool_cancel(&call->connection);
	timer_release(&call->timer);
	task_cancel(&call->resumption);
	buffer_release(&call->kept);
	buffer_release(&call->queued);
	/* The filters borrow from the secrets and the inspections, so they go first. */
	filter_chain_release(&call->filters.to_origin);
	filter_chain_release(&call->filters.to_client);
	call_secrets_release(&call->secrets);
	inspect_release(call);
	call_leaks_release(call);
	packages_release(call);
	if (call->counted_by) {
		call->counted_by->calls--;
		call->counted_by->held_bytes -= call->counted_bytes;
	}
	call_detach(&call->back, for_origin);
	call_detach(&call->front, for_client);
	task_schedule(&call->disposal);
}

void call_finish(struct call *call, enum ending for_client, enum ending for_origin)
{
	if (call->lookup.call)
		finish(call->lookup.call, ENDING_BROKEN, ENDING_BROKEN);
	finish(call, for_client, for_origin);
}

void call_abort(struct call *call)
{
	call_finish(call, ENDING_BROKEN, ENDING_BROKEN);
}

void call_answer(struct call *call, struct message response, struct slice body)
{
	struct side *front = call->front;

	if (response_is_bodiless(response.status, call->request.method))
		response.body = BODY_NONE;
	front->kind->head(front, &response);
	if (response.body != BODY_NONE)
		front->kind->body(front, body);
	front->kind->end(front, &(struct fields){0});
	call_finish(call, ENDING_WHOLE, ENDING_BROKEN);
}

/*
 * Once a response has begun, only a WebSocket's client can be told why the call ends, in a close
 * frame. If the origin is at fault, the client sees a broken connection, as it would with no proxy.
 */
static void cut_short(struct call *call, const struct failure *failure)
{
	unsigned status = failure_status(failure);
	SCOPED(buffer_release)
	struct buffer frame = buffer_growing(FRAME_HEADER_MAX + FRAME_CONTROL_MAX);

	call->admission.log.outcome.reason = failure->reason;
	if (!call->follows_frames || !frames_are_open(&call->frames_to_client) || status == 502 ||
	    status == 504) {
		call_abort(call);
		return;
	}
	frames_write_refusal(&frame, slice_of(arena_format(&call->arena, "keymoat: %s",
	                                                   reason_info(failure->reason)->name)));
	call->front->kind->body(call->front, buffer_slice(&frame));
	call->front->kind->end(call->front, &(struct fields){0});
	conclude(call, false);
	call_log_end(&call->admission.log, false);
	call_finish(call, ENDING_WHOLE, ENDING_BROKEN);
}

/* Some clients read no answer until they have sent their whole body. */
static void drain(struct call *call, struct refusal_answer answer)
{
	call->state = CALL_DRAINING;
	call->refusal = ARENA_NEW(&call->arena, struct refusal_answer, 1);
	*call->refusal = answer;
	approval_requests_withdraw(&call->admission.approval);
	buffer_release(&call->kept);
	timer_set(&call->timer, client_timeouts(call->client)->idle);
	call->front->kind->wake(call->front);
}

void call_fail(struct call *call, const struct failure *failure)
{
	struct admission *admission = &call->admission;
	struct call_log_facts facts = admission_facts(admission);
	struct failure told = *failure;
	bool was_recorded = admission->log.open;

	packages_note_failure(call, failure->reason);
	if (call_is_answered(call) || call->state == CALL_DRAINING) {
		cut_short(call, failure);
		return;
	}
	if (!admission->target.method.length)
		admission->target.method = call->request.method;
	conclude(call, false);
	inspect_amend(call, &told);

	struct refusal_answer answer = call_log_refuse(&admission->log, &facts, &told, &call->arena);
	bool needs_draining = inspect_reword(call, told.reason, &answer);
	if (needs_draining && !was_recorded && !call_is_received(call))
		drain(call, answer);
	else
		call_answer(call, answer.response, answer.body);
}

void call_refuse(struct call *call, enum reason reason)
{
	call_fail(call, &(struct failure){.reason = reason});
}
