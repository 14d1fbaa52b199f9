#include "daemon/worker/call/call_state.h"

#include "daemon/wire/http/request.h"

void call_resume_later(struct call *call)
{
	call->resumption.gate = &call->client->tenant->share.gate;
	task_schedule(&call->resumption);
}

void call_note_progress(struct call *call)
{
	const struct timeouts *timeouts = client_timeouts(call->client);

	call->last_progress = loop_now();
	timer_set(&call->timer, timeouts->origin < timeouts->idle ? timeouts->origin : timeouts->idle);
}

void call_await_body(struct call *call)
{
	timer_set(&call->timer, client_timeouts(call->client)->head);
}

void call_send_continue(struct call *call)
{
	const struct message interim = {.status = 100, .phrase = SLICE_INIT("Continue")};

	if (!request_expects_continue(&call->request))
		return;
	call->front->kind->head(call->front, &interim);
	call->request.fields = fields_without(&call->request.fields, "Expect", &call->arena);
}

void call_count_held(struct call *call)
{
	size_t held = buffer_length(&call->kept) + buffer_length(&call->queued) +
	              filter_chain_held(&call->filters.to_origin) +
	              filter_chain_held(&call->filters.to_client) + call->secrets.scanner_bytes +
	              buffer_length(&call->secrets.answer.body);

	if (call->metering)
		held += metering_held(call->metering);
	if (call->packages && call->packages->selection.releases)
		held += call->packages->selection.releases->bytes;
	held += inspection_held(call->inspections) + call->leaks.held;
	call->counted_by->held_bytes = call->counted_by->held_bytes - call->counted_bytes + held;
	call->counted_bytes = held;
}

bool call_may_hold(struct call *call, struct failure *failure)
{
	call_count_held(call);
	return call->counted_by->held_bytes <= HELD_BY_ONE_MAX ||
	       failure_set(failure, REASON_OVER_BUDGET,
	                   "too many of its bodies or tokens are being held");
}

/* Each is a JSON object with members, or empty. */
static struct slice join_details(struct arena *arena, struct slice a, struct slice b)
{
	if (a.length == 0 || b.length == 0)
		return a.length ? a : b;
	return slice_of(arena_format(arena, "%.*s,%.*s", SLICE_ARGS(slice_head(a, a.length - 1)),
	                             SLICE_ARGS(slice_skip(b, 1))));
}

void call_end_metering(struct call *call, bool is_whole)
{
	enum metering_end end = is_whole ? METERING_WHOLE : METERING_CUT;

	if (call->request_state != REQUEST_SENT && !call_is_answered(call))
		end = METERING_UNASKED;
	if (!call->metering)
		return;

	/* The acts of a long prompt are known only after its record was begun. */
	struct audit_outcome *outcome = &call->admission.log.outcome;
	struct slice acts = outcome->detail;
	outcome->detail = SLICE("");
	metering_end(STEAL(call->metering), end, call->secrets.scanner, outcome);
	outcome->detail = join_details(&call->arena, acts, outcome->detail);
}

void call_detach(struct side **held, enum ending ending)
{
	struct side *side = STEAL(*held);

	if (side) {
		side->call = NULL;
		side->kind->detach(side, ending);
	}
}
