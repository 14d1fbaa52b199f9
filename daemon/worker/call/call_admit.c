#include "daemon/worker/call/call_admit.h"

#include "base/memory.h"
#include "daemon/io/http2/http2.h"
#include "daemon/wire/http/request.h"
#include "daemon/wire/http/traceparent.h"
#include "daemon/worker/call/call_end.h"
#include "daemon/worker/call/call_inspect.h"
#include "daemon/worker/call/call_internal.h"
#include "daemon/worker/call/call_leaks.h"
#include "daemon/worker/call/call_packages.h"
#include "daemon/worker/call/call_prepare.h"
#include "daemon/worker/call/call_preview.h"
#include "daemon/worker/call/call_state.h"
#include "daemon/worker/call/leaks_refuse.h"
#include "daemon/worker/dial/dial.h"

enum {
	/* HTTP/2 carries many calls on a connection, and each may need its own to the origin. */
	CALLS_FOR_EACH_CONNECTION = 2,
	/* The piece that completes what an inspector reads may reach past HELD_BODY_MAX. */
	INSPECTED_MAX = 2 * HELD_BODY_MAX,
	/* A longer body is passed on while it is inspected, if nothing else needs all of it. */
	UNSTREAMED_MAX = 1024 * 1024,
};

static const struct failure unstreamed_body_too_large = {
	REASON_TOO_LARGE, "a prompt that needs approval or a signature has at most 16 MiB", 413, 0};

static bool should_stream(struct call *call)
{
	return (call->request.length > UNSTREAMED_MAX || buffer_length(&call->kept) > UNSTREAMED_MAX) &&
	       inspection_may_stream(call->inspections) && verdict_allows(&call->admission.verdict) &&
	       !call_secrets_needs_body(&call->secrets, &call->request) &&
	       !leaks_refuse_needs_body(call);
}

/* Shows the inspectors the body so far. */
static void inspect(struct call *call)
{
	struct failure failure;
	enum inspection_result result = inspect_read(call, &failure);

	call->is_behind = result == INSPECTION_HAS_MORE;
	call->streams = result == INSPECTION_NEEDS_INPUT && should_stream(call);
	if (result == INSPECTION_FAILED || !call_may_hold(call, &failure)) {
		call_fail(call, &failure);
	} else if (result == INSPECTION_DONE || call->streams) {
		call->kept.limit = buffer_length(&call->kept) + REPLAY_MAX;
		inspect_decide(call);
		admission_proceed(&call->admission);
	} else if (call->inspections->taken > HELD_BODY_MAX &&
	           inspection_may_stream(call->inspections)) {
		call_fail(call, &unstreamed_body_too_large);
	} else if (call->is_behind) {
		call_go_on_later(call);
	} else {
		call_await_more(call);
	}
}

static void begin_inspecting(struct call *call)
{
	struct failure failure;

	call->state = CALL_INSPECTING;
	call->kept.limit = INSPECTED_MAX;
	inspect_begin(call);
	if (meter_is_format(call_meter_kind(call))) {
		call->early_metering = metering_new(&call->arena);
		metering_listen(call->early_metering, call->inspections);
	}
	if (call_has_budget(call, &failure))
		inspect(call);
	else
		call_fail(call, &failure);
}

static void add_to_inspected_body(struct call *call, struct slice data)
{
	/* Room for all of a body of usual length saves copying it as it grows. */
	if (!call->kept.data && call->request.length > data.length &&
	    call->request.length <= UNSTREAMED_MAX)
		memory_require(buffer_reserve(&call->kept, (size_t)call->request.length));
	buffer_add(&call->kept, data);
	inspect(call);
}

void call_take_steps(struct call *call)
{
	if (call->state == CALL_INSPECTING && call->is_behind)
		inspect(call);
	else
		call_prepare_take_steps(call);
}

void call_take_body(struct call *call, struct slice data)
{
	switch (call->state) {
	case CALL_INTERNAL:
		internal_body(call, data);
		break;
	case CALL_INSPECTING:
		add_to_inspected_body(call, data);
		break;
	case CALL_PREVIEWING:
		call_preview_add(call, data);
		break;
	case CALL_HOLDING_BODY:
		call_prepare_add_body(call, data);
		break;
	default: /* CALL_DRAINING */
		timer_set(&call->timer, client_timeouts(call->client)->idle);
	}
}

void call_take_end(struct call *call)
{
	switch (call->state) {
	case CALL_INTERNAL:
		internal_end(call);
		break;
	case CALL_INSPECTING:
		inspect(call);
		break;
	case CALL_PREVIEWING:
		call_preview_end(call);
		break;
	case CALL_HOLDING_BODY:
		call_prepare_whole_body(call);
		break;
	default: /* CALL_DRAINING */
		call_answer(call, call->refusal->response, call->refusal->body);
	}
}

static bool count_call(struct call *call, struct failure *failure)
{
	struct tenant *tenant = call->client->tenant;

	if (tenant->calls >= (size_t)CALLS_FOR_EACH_CONNECTION * tenant->sandbox->limits.connections &&
	    tenant->calls >= HTTP2_FLOWS_MAX)
		return failure_set(failure, REASON_OVER_BUDGET, "it has as many open calls as it may");
	tenant->calls++;
	call->counted_by = tenant;
	return true;
}

/* Finds the call's sandbox and target, and judges its route. */
static bool check_head(struct call *call, struct failure *failure)
{
	struct client *client = call->client;
	struct admission *admission = &call->admission;
	const struct verdict *verdict = &admission->verdict;
	const struct origin *of_client = client->tunnel ? &client->tunnel->origin : NULL;
	const struct origin *tunnel = call->own_origin ? call->own_origin : of_client;
	bool is_readable = request_target(&call->request, tunnel, &admission->target, failure);
	bool is_identified = tunnel || client_identify_by(client, &call->request, failure);

	admission->log.caller.tenant = client->tenant;
	if (!is_identified || !is_readable)
		return false;
	admission_decide(admission);

	/* A call that the rules refuse is searched too, because its record must show no secret. */
	bool is_clean = verdict->is_internal || call_leaks_begin(call, failure);
	if (!verdict_allows(verdict) && !verdict->asks && !verdict->is_internal)
		return failure_set(failure, verdict->reason, NULL);
	call->secrets.scanners = client->services->scanners;
	call->secrets.tenant = client->tenant;
	call->secrets.permit = &verdict->permit;
	call->secrets.filters = &call->filters;
	return is_clean && count_call(call, failure);
}

void call_begin(struct call *call)
{
	struct admission *admission = &call->admission;
	struct failure failure;

	if (call->request.body == BODY_NONE)
		call->request_state = REQUEST_RECEIVED;
	traceparent_find(&call->request.fields, &admission->log.trace_id, &admission->log.span_id);
	if (!check_head(call, &failure))
		call_fail(call, &failure);
	else if (admission->verdict.is_internal)
		internal_begin(call);
	else if (admission->verdict.binding)
		begin_inspecting(call);
	else
		admission_proceed(admission);
}

static void review(struct call *call)
{
	const struct verdict *verdict = &call->admission.verdict;
	struct failure failure;

	if (call->state == CALL_INTERNAL)
		return;
	inspect_forget_rulings(call);
	if (call->state == CALL_INDEXING) /* the places may have changed */
		call_secrets_begin_index(&call->secrets, buffer_slice(&call->kept), &call->arena);
	admission_decide_again(&call->admission);
	if (!packages_review(call, &failure) || !inspect_review(call, &failure) ||
	    !call_leaks_review(call, &failure)) {
		call_fail(call, &failure);
		return;
	}
	/* A draining call is refused already, and an inspected one asks when its body has been read. */
	if (call->state == CALL_DRAINING || (call->state == CALL_INSPECTING && verdict->asks) ||
	    !admission_enforce(&call->admission))
		return;
	if (!call_secrets_is_permitted(&call->secrets))
		call_refuse(call, REASON_SECRET_OUT_OF_SCOPE);
	else if (!dial_is_permitted(&verdict->permit, pool_endpoint(&call->connection)))
		call_refuse(call, REASON_PRIVATE_ADDRESS);
}

void call_review(struct call *call)
{
	if (call->lookup.call)
		review(call->lookup.call);
	review(call);
}
