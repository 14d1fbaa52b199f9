#include "daemon/worker/call/call_admit.h"

#include "base/memory.h"
#include "daemon/io/http2/http2.h"
#include "daemon/io/time_share.h"
#include "daemon/wire/http/request.h"
#include "daemon/wire/http/traceparent.h"
#include "daemon/worker/call/call_end.h"
#include "daemon/worker/call/call_inspect.h"
#include "daemon/worker/call/call_internal.h"
#include "daemon/worker/call/call_leaks.h"
#include "daemon/worker/call/call_origin.h"
#include "daemon/worker/call/call_packages.h"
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

static const struct failure held_body_too_large = {
	REASON_TOO_LARGE, "a body that may hold a credential has at most 16 MiB", 413, 0};

static const struct failure unstreamed_body_too_large = {
	REASON_TOO_LARGE, "a prompt that needs approval or a signature has at most 16 MiB", 413, 0};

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
		/* Once a body is whole, masking may have given it another length. */
		if (call->request.body == BODY_SIZED && !call_is_received(call))
			cost.to_send = call->request.length - body;
	}
	return cost;
}

static enum meter_kind meter_of(const struct call *call)
{
	return metered_kind_of(&call->client->tenant->sandbox->policy->metered,
	                       &call->admission.target);
}

/* Saves the work on a body that admission_record() would refuse anyway. */
static bool has_budget(struct call *call, struct failure *failure)
{
	struct admission_cost cost = cost_of(call);
	const struct demand demand = {cost.sent, cost.to_send, meter_of(call)};

	return call->request.body == BODY_NONE ||
	       quota_has_room(call->client->tenant, &demand, failure);
}

static void await_more(struct call *call)
{
	call_await_body(call);
	call_send_continue(call);
	if (call->front->stalled)
		call->front->kind->wake(call->front);
}

static void go_on_later(struct call *call)
{
	call_await_body(call);
	call_resume_later(call);
}

static void guard(struct call *call)
{
	struct failure failure;

	while (signing_hash_step(&call->secrets.signing,
	                         call->secrets.holds_body ? buffer_slice(&call->kept) : SLICE(""))) {
		if (time_share_must_yield()) {
			go_on_later(call);
			return;
		}
	}
	while (call->secrets.guard) {
		if (!call_secrets_guard(&call->secrets, &call->unread, call_is_received(call), &failure)) {
			call_fail(call, &failure);
			return;
		}
		if (call->secrets.guard && time_share_must_yield()) {
			go_on_later(call);
			return;
		}
	}
	call->state = CALL_RECORDING;
	admission_record(&call->admission, cost_of(call));
}

static void plan(struct call *call)
{
	struct failure failure;

	call->state = CALL_GUARDING;
	call->unread = buffer_slice(&call->kept);
	if (call_secrets_plan(&call->secrets, &call->request, call->unread, &call->arena, &failure))
		guard(call);
	else
		call_fail(call, &failure);
}

static void index_body(struct call *call)
{
	struct failure failure;

	for (bool has_more = call->secrets.index != NULL; has_more;) {
		if (!call_secrets_index(&call->secrets, &has_more, &failure)) {
			call_fail(call, &failure);
			return;
		}
		if (has_more && time_share_must_yield()) {
			go_on_later(call);
			return;
		}
	}
	plan(call);
}

static void plan_secrets(struct call *call)
{
	call->state = CALL_INDEXING;
	call_secrets_begin_index(&call->secrets, buffer_slice(&call->kept), &call->arena);
	index_body(call);
}

/* Searches the body so far for leaked secrets, and then takes the step `next`. */
static void search_kept(struct call *call, void (*next)(struct call *))
{
	struct failure failure;
	enum progress progress = leaks_refuse_search_kept(call, &failure);

	call->state = CALL_SEARCHING;
	if (progress == PARSE_DONE)
		next(call);
	else if (progress == PARSE_INCOMPLETE)
		go_on_later(call);
	else
		call_fail(call, &failure);
}

static void record(struct call *call)
{
	search_kept(call, plan_secrets);
}

static void ask(struct call *call)
{
	call->leaks.is_searched_for_approval = true;
	admission_proceed(&call->admission);
}

static void search_before_asking(struct call *call)
{
	struct failure failure;

	if (has_budget(call, &failure))
		search_kept(call, ask);
	else
		call_fail(call, &failure);
}

/* An inspector may have gathered some or all of the body already. */
static void hold_body(struct call *call)
{
	struct failure failure = held_body_too_large;

	/* After a reload, a body that was to be streamed may be needed whole. It is not all read. */
	if (call->streams || call->request.length > HELD_BODY_MAX ||
	    buffer_length(&call->kept) > HELD_BODY_MAX || !has_budget(call, &failure)) {
		call_fail(call, &failure);
		return;
	}
	call->kept.limit = HELD_BODY_MAX;
	if (call_is_received(call)) {
		record(call);
		return;
	}
	call->state = CALL_HOLDING_BODY;
	await_more(call);
}

static void on_held(struct admission *admission)
{
	struct call *call = call_of(admission);

	call_preview_stop(call);
	call->state = CALL_AWAITING_APPROVAL;
	timer_clear(&call->timer);
}

static void go_on_allowed(struct call *call)
{
	if (call_secrets_needs_body(&call->secrets, &call->request) || leaks_refuse_needs_body(call))
		hold_body(call);
	else
		record(call);
}

static void check_packages(struct call *call,
                           enum packages_result (*step)(struct call *, struct failure *))
{
	struct failure failure;
	enum packages_result result = step(call, &failure);

	if (result == PACKAGES_PASS) {
		go_on_allowed(call);
	} else if (result == PACKAGES_REFUSE) {
		call_fail(call, &failure);
	} else {
		/* The lookup has its own deadlines. */
		call->state = CALL_LOOKING_UP;
		timer_clear(&call->timer);
		call_resume_later(call);
	}
}

static void on_allowed(struct admission *admission)
{
	struct call *call = call_of(admission);

	call_preview_stop(call);
	check_packages(call, packages_begin);
}

static bool begin_metering(struct admission *admission, enum meter_kind meter,
                           struct failure *failure)
{
	struct call *call = call_of(admission);

	(void)failure;
	if (!meter_is_format(meter))
		return true;
	call->metering = call->early_metering ? call->early_metering : metering_new(&call->arena);
	metering_begin(call->metering, call->client->tenant, meter, &call->request);
	call->secrets.is_metered = true;
	return true;
}

static void meter(struct call *call)
{
	while (call->metering && metering_step_request(call->metering, &call->unread)) {
		if (time_share_must_yield()) {
			go_on_later(call);
			return;
		}
	}
	/* Metering has seen all of `kept`, so it must come before the inspectors' filter. */
	if (call->metering && !call_is_received(call))
		filter_chain_add(&call->filters.to_origin, FILTER_INSPECT,
		                 metering_request_filter(call->metering));
	if (call->streams)
		inspect_as_filter(call);
	if (!call->request.websocket)
		leaks_refuse_add_filter(call);
	call_connect(call);
}

static void on_recorded(struct admission *admission)
{
	struct call *call = call_of(admission);

	call->state = CALL_METERING;
	call->unread = buffer_slice(&call->kept);
	meter(call);
}

static void on_refused(struct admission *admission, const struct failure *failure)
{
	call_fail(call_of(admission), failure);
}

const struct admission_owner call_admission_owner = {
	.preview = call_preview,
	.held = on_held,
	.allowed = on_allowed,
	.charged = begin_metering,
	.recorded = on_recorded,
	.refused = on_refused,
};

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
		go_on_later(call);
	} else {
		await_more(call);
	}
}

static void begin_inspecting(struct call *call)
{
	struct failure failure;

	call->state = CALL_INSPECTING;
	call->kept.limit = INSPECTED_MAX;
	inspect_begin(call);
	if (meter_is_format(meter_of(call))) {
		call->early_metering = metering_new(&call->arena);
		metering_listen(call->early_metering, call->inspections);
	}
	if (has_budget(call, &failure))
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
	else if (call->state == CALL_SEARCHING && admission_is_held(&call->admission))
		search_before_asking(call);
	else if (call->state == CALL_SEARCHING)
		record(call);
	else if (call->state == CALL_INDEXING)
		index_body(call);
	else if (call->state == CALL_LOOKING_UP && !call->lookup.call)
		check_packages(call, packages_resume);
	else if (call->state == CALL_GUARDING)
		guard(call);
	else if (call->state == CALL_METERING)
		meter(call);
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
		add_to_inspected_body(call, data);
		break;
	case CALL_PREVIEWING:
		call_preview_add(call, data);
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
	case CALL_PREVIEWING:
		call_preview_end(call);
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
