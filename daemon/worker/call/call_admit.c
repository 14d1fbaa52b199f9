#include "daemon/worker/call/call_admit.h"

#include "daemon/io/http2/http2.h"
#include "daemon/wire/http/request.h"
#include "daemon/wire/http/traceparent.h"
#include "daemon/worker/call/call_end.h"
#include "daemon/worker/call/call_inspect.h"
#include "daemon/worker/call/call_internal.h"
#include "daemon/worker/call/call_origin.h"
#include "daemon/worker/call/call_state.h"
#include "daemon/worker/dial/dial.h"

enum {
	/* HTTP/2 carries many calls on a connection, and each may need its own to the origin. */
	CALLS_FOR_EACH_CONNECTION = 2,
	/* The piece that completes what an inspector reads may reach past HELD_BODY_MAX. */
	INSPECTED_MAX = 2 * HELD_BODY_MAX,
};

static const struct failure held_body_too_large = {
	REASON_TOO_LARGE, "a body that may hold a credential has at most 16 MiB", 413, 0};

static struct call *call_of(struct admission *admission)
{
	return CONTAINER_OF(admission, struct call, admission);
}

static uint64_t size_of_head(const struct call *call)
{
	const struct message *request = &call->request;
	uint64_t size = request->method.length + call->admission.target.origin.host.length +
	                request->path.length + request->query.length;

	for (size_t i = 0; i < request->fields.count; i++)
		size += request->fields.items[i].name.length + request->fields.items[i].value.length;
	return size;
}

static struct admission_cost cost_of(const struct call *call)
{
	uint64_t body = call->admission.log.outcome.sent;
	struct admission_cost cost = {.body = (size_t)body};

	if (quota_applies(call->client->tenant, LIMIT_SENT)) {
		cost.sent = size_of_head(call) + body;
		cost.to_send = call->request.body == BODY_SIZED ? call->request.length - body : 0;
	}
	return cost;
}

static void record(struct call *call)
{
	struct gathered_body body = {buffer_slice(&call->kept), call_is_received(call)};
	struct failure failure;

	call->state = CALL_RECORDING;
	if (call_secrets_plan(&call->secrets, &call->request, body, &call->arena, &failure))
		admission_record(&call->admission, cost_of(call));
	else
		call_fail(call, &failure);
}

/* An inspector may have gathered some or all of the body already. */
static void hold_body(struct call *call)
{
	if (call->request.length > HELD_BODY_MAX || buffer_length(&call->kept) > HELD_BODY_MAX) {
		call_fail(call, &held_body_too_large);
		return;
	}
	call->kept.limit = HELD_BODY_MAX;
	if (call_is_received(call)) {
		record(call);
		return;
	}
	call->state = CALL_HOLDING_BODY;
	call_await_body(call);
	call_send_continue(call);
	if (call->front->stalled)
		call->front->kind->wake(call->front);
}

static void on_held(struct admission *admission)
{
	struct call *call = call_of(admission);

	call->state = CALL_AWAITING_APPROVAL;
	timer_clear(&call->timer);
}

static void on_allowed(struct admission *admission)
{
	struct call *call = call_of(admission);

	if (call_secrets_needs_body(&call->secrets, &call->request))
		hold_body(call);
	else
		record(call);
}

static bool begin_metering(struct admission *admission, enum meter_kind meter,
                           struct failure *failure)
{
	struct call *call = call_of(admission);

	if (!meter_is_format(meter))
		return true;
	call->metering = metering_new(&call->arena, call->client->tenant, meter, &call->request);
	call->secrets.is_metered = true;
	return metering_read_request(call->metering, buffer_slice(&call->kept), failure);
}

static void on_recorded(struct admission *admission)
{
	call_connect(call_of(admission));
}

static void on_refused(struct admission *admission, const struct failure *failure)
{
	call_fail(call_of(admission), failure);
}

const struct admission_owner call_admission_owner = {
	.held = on_held,
	.allowed = on_allowed,
	.charged = begin_metering,
	.recorded = on_recorded,
	.refused = on_refused,
};

/* Shows the inspectors the body so far. True if they need more. */
static bool inspect(struct call *call)
{
	struct failure failure;
	enum progress progress = inspect_read(call, &failure);

	if (progress != PARSE_INCOMPLETE)
		call->kept.limit = buffer_length(&call->kept) + REPLAY_MAX;
	if (progress == PARSE_INVALID || !call_may_hold(call, &failure)) {
		call_fail(call, &failure);
	} else if (progress == PARSE_DONE) {
		inspect_decide(call);
		admission_proceed(&call->admission);
	} else {
		call_await_body(call);
	}
	return progress == PARSE_INCOMPLETE && call->state != CALL_OVER;
}

static void begin_inspecting(struct call *call)
{
	call->state = CALL_INSPECTING;
	call->kept.limit = INSPECTED_MAX;
	inspect_add(call, call->admission.verdict.binding->kind);
	if (inspect(call))
		call_send_continue(call);
}

static void add_to_held_body(struct call *call, struct slice data)
{
	struct failure failure = held_body_too_large;

	buffer_add(&call->kept, data);
	if (call->kept.overflowed || !call_may_hold(call, &failure))
		call_fail(call, &failure);
	else
		call_await_body(call);
}

void call_take_body(struct call *call, struct slice data)
{
	switch (call->state) {
	case CALL_INTERNAL:
		internal_body(call, data);
		break;
	case CALL_INSPECTING:
		buffer_add(&call->kept, data);
		inspect(call);
		break;
	case CALL_HOLDING_BODY:
		add_to_held_body(call, data);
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
	case CALL_HOLDING_BODY:
		record(call);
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
	const struct origin *tunnel = client->tunnel ? &client->tunnel->origin : NULL;
	bool is_readable = request_target(&call->request, tunnel, &admission->target, failure);
	bool is_identified = tunnel || client_identify_by(client, &call->request, failure);

	admission->log.caller.tenant = client->tenant;
	if (!is_identified || !is_readable)
		return false;
	admission_decide(admission);
	if (!verdict_allows(verdict) && !verdict->asks && !verdict->is_internal)
		return failure_set(failure, verdict->reason, NULL);
	call->secrets.scanners = client->services->scanners;
	call->secrets.tenant = client->tenant;
	call->secrets.permit = &verdict->permit;
	call->secrets.filters = &call->filters;
	return count_call(call, failure);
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

void call_review(struct call *call)
{
	const struct verdict *verdict = &call->admission.verdict;
	struct failure failure;

	if (call->state == CALL_INTERNAL)
		return;
	admission_decide_again(&call->admission);
	if (!inspect_review(call, &failure)) {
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
