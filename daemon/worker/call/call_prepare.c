#include "daemon/worker/call/call_prepare.h"

#include "daemon/io/time_share.h"
#include "daemon/worker/call/call_end.h"
#include "daemon/worker/call/call_inspect.h"
#include "daemon/worker/call/call_origin.h"
#include "daemon/worker/call/call_packages.h"
#include "daemon/worker/call/call_preview.h"
#include "daemon/worker/call/call_state.h"
#include "daemon/worker/call/leaks_refuse.h"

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
		/* Once a body is whole, masking may have given it another length. */
		if (call->request.body == BODY_SIZED && !call_is_received(call))
			cost.to_send = call->request.length - body;
	}
	return cost;
}

enum meter_kind call_meter_kind(const struct call *call)
{
	return metered_kind_of(&call->client->tenant->sandbox->policy->metered,
	                       &call->admission.target);
}

bool call_has_budget(struct call *call, struct failure *failure)
{
	struct admission_cost cost = cost_of(call);
	const struct demand demand = {cost.sent, cost.to_send, call_meter_kind(call)};

	return call->request.body == BODY_NONE ||
	       quota_has_room(call->client->tenant, &demand, failure);
}

void call_await_more(struct call *call)
{
	call_await_body(call);
	call_send_continue(call);
	if (call->front->stalled)
		call->front->kind->wake(call->front);
}

void call_go_on_later(struct call *call)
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
			call_go_on_later(call);
			return;
		}
	}
	while (call->secrets.guard) {
		if (!call_secrets_guard(&call->secrets, &call->unread, call_is_received(call), &failure)) {
			call_fail(call, &failure);
			return;
		}
		if (call->secrets.guard && time_share_must_yield()) {
			call_go_on_later(call);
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
			call_go_on_later(call);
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
		call_go_on_later(call);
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

	if (call_has_budget(call, &failure))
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
	    buffer_length(&call->kept) > HELD_BODY_MAX || !call_has_budget(call, &failure)) {
		call_fail(call, &failure);
		return;
	}
	call->kept.limit = HELD_BODY_MAX;
	if (call_is_received(call)) {
		record(call);
		return;
	}
	call->state = CALL_HOLDING_BODY;
	call_await_more(call);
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
			call_go_on_later(call);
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

void call_prepare_add_body(struct call *call, struct slice data)
{
	struct failure failure = held_body_too_large;

	buffer_add(&call->kept, data);
	if (call->kept.overflowed || !call_may_hold(call, &failure))
		call_fail(call, &failure);
	else
		call_await_body(call);
}

void call_prepare_whole_body(struct call *call)
{
	record(call);
}

void call_prepare_take_steps(struct call *call)
{
	if (call->state == CALL_SEARCHING && admission_is_held(&call->admission))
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
