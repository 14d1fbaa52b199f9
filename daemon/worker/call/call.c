#include "daemon/io/http2/http2.h"
#include "daemon/wire/http/request.h"
#include "daemon/wire/http/traceparent.h"
#include "daemon/worker/call/call_internal.h"
#include "daemon/worker/call/call_state.h"
#include "daemon/worker/dial/dial.h"
#include "daemon/worker/dial/upstream.h"

enum {
	/* HTTP/2 carries many calls on a connection, and each may need one of its own to the origin. */
	CALLS_FOR_EACH_CONNECTION = 2,
	RETRIES_MAX = 4,
};

const struct failure held_body_too_large = {
	REASON_TOO_LARGE, "a body that may hold a credential has at most 16 MiB", 413, 0};

static struct call_log_facts facts_of(const struct call *call)
{
	return (struct call_log_facts){AUDIT_HTTP, &call->target, call->verdict.rule,
	                               &call->secrets.plan, call->verdict.learned ? AUDIT_LEARNED : 0};
}

static void detach(struct side **held, enum ending ending)
{
	struct side *side = STEAL(*held);

	if (side) {
		side->call = NULL;
		side->kind->detach(side, ending);
	}
}

static void note_flags(struct call *call)
{
	if (call->secrets.scrubbed)
		call->log.outcome.flags |= AUDIT_SECRET_SCRUBBED;
}

void call_finish(struct call *call, enum ending for_client, enum ending for_origin)
{
	note_flags(call);
	call_pay_model(call, for_client != ENDING_BROKEN);
	call_log_end(&call->log, for_client != ENDING_BROKEN);
	admission_release(&call->admission);
	pool_cancel(&call->connection);
	timer_release(&call->timer);
	buffer_release(&call->kept);
	buffer_release(&call->queued);
	call_secrets_release(&call->secrets);
	if (call->inspection)
		inspection_release(&call->inspection->inspection);
	if (call->counted_by) {
		call->counted_by->calls--;
		call->counted_by->held_bytes -= call->counted_bytes;
	}
	detach(&call->back, for_origin);
	detach(&call->front, for_client);
	task_schedule(&call->disposal);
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

/* Only a WebSocket can still be told why. What its origin broke is passed on as broken. */
static void cut_short(struct call *call, const struct failure *failure)
{
	unsigned status = failure_status(failure);
	SCOPED(buffer_release)
	struct buffer frame = buffer_growing(FRAME_HEADER_MAX + FRAME_CONTROL_MAX);

	call->log.outcome.reason = failure->reason;
	if (!call->follows_frames || !frames_are_open(&call->frames_to_client) || status == 502 ||
	    status == 504) {
		call_abort(call);
		return;
	}
	frames_write_refusal(&frame, slice_of(arena_format(&call->arena, "keymoat: %s",
	                                                   reason_info(failure->reason)->name)));
	call->front->kind->body(call->front, buffer_slice(&frame));
	call->front->kind->end(call->front, &(struct fields){0});
	note_flags(call);
	call_pay_model(call, false);
	call_log_end(&call->log, false);
	call_finish(call, ENDING_WHOLE, ENDING_BROKEN);
}

void call_fail(struct call *call, const struct failure *failure)
{
	struct call_log_facts facts = facts_of(call);
	struct call_inspection *inspection = call->inspection;
	struct failure told = *failure;
	bool has_left = call->log.open;

	if (call->answered || (inspection && inspection->is_draining)) {
		cut_short(call, failure);
		return;
	}
	if (!call->target.method.length)
		call->target.method = call->request.method;
	note_flags(call);
	call_pay_model(call, false);
	if (inspection)
		inspect_amend(call, &told);

	struct refusal_answer answer = call_log_refuse(&call->log, &facts, &told, &call->arena);
	if (inspection)
		inspect_object(call, told.reason, answer, has_left);
	else
		call_answer(call, answer.response, answer.body);
}

void call_refuse(struct call *call, enum reason reason)
{
	call_fail(call, &(struct failure){.reason = reason});
}

void call_note_progress(struct call *call)
{
	const struct timeouts *timeouts = client_timeouts(call->client);

	call->last_progress = loop_now();
	timer_set(&call->timer, timeouts->origin < timeouts->idle ? timeouts->origin : timeouts->idle);
}

static bool is_held_up_by_client(const struct call *call)
{
	if (!call->front->kind->has_room(call->front))
		return true;
	return !call->request_done && !call->answered && call->back->kind->has_room(call->back) &&
	       (call->log.outcome.sent || !request_expects_continue(&call->request));
}

static void expire(struct timer *timer)
{
	struct call *call = CONTAINER_OF(timer, struct call, timer);
	const struct timeouts *timeouts = client_timeouts(call->client);

	if (!call->back) {
		struct failure failure =
			call->log.open ? upstream_timeout_failure(&call->connection)
						   : failure_of(REASON_MALFORMED, "its body did not come in time");
		call_fail(call, &failure);
		return;
	}
	bool is_idle = call->upgraded || is_held_up_by_client(call);
	int64_t left = call->last_progress + (is_idle ? timeouts->idle : timeouts->origin) - loop_now();
	if (left > 0)
		timer_set(timer, left);
	else if (is_idle)
		call_abort(call);
	else
		call_refuse(call, REASON_ORIGIN_TIMEOUT);
}

/* A body that was held goes with its new length, and the origin need not be asked to take it. */
static void frame_held_body(struct message *request, struct slice body, struct arena *arena)
{
	request->fields = fields_without(&request->fields, "Expect Trailer", arena);
	request->body = body.length ? BODY_SIZED : BODY_NONE;
	request->has_length = true;
	request->length = body.length;
}

static bool send_head(struct call *call, struct failure *failure)
{
	SCOPED(arena_release) struct arena arena = {0};
	char storage[sizeof(struct host) + sizeof "[]:65535"];
	struct buffer host = buffer_fixed(storage, sizeof storage);
	struct message request = call->request;
	struct slice kept = buffer_slice(&call->kept), body = call->holds_body ? kept : SLICE("");

	request_format_host(&host, &request, &call->target.origin);
	request.host = buffer_slice(&host);
	if (call->inspection)
		inspect_prepare(call, &request, &arena);
	if (!call_secrets_prepare(&call->secrets, &request, &body, &arena, failure) ||
	    (call->secrets.scanner_bytes && !call_may_hold(call, failure)))
		return false;
	if (call->holds_body)
		frame_held_body(&request, body, &arena);
	call->back->kind->head(call->back, &request);
	if (call->metering)
		metering_note_sent(call->metering);
	call->log.outcome.unsent = false;
	call->request_sent = false;
	buffer_release(&call->queued);
	call->queued.sensitive = call->holds_body && request.holds_secret;
	buffer_add(&call->queued, call->holds_body ? body : kept);
	return true;
}

static void on_connection(struct pool_request *connection, struct side *side,
                          const struct failure *failure)
{
	struct call *call = CONTAINER_OF(connection, struct call, connection);
	struct failure unsendable;

	call->log.outcome.address = connection->endpoint.address;
	if (!side) {
		call_fail(call, failure);
		return;
	}
	call->back = side;
	side->call = call;
	if (!send_head(call, &unsendable)) {
		call_fail(call, &unsendable);
		return;
	}
	call_note_progress(call);
	call_send_queued(call, &(struct fields){0});
	if (!call->request_done)
		call->front->kind->wake(call->front);
}

static void connect_origin(struct call *call, bool fresh)
{
	timer_set(&call->timer, dial_time(client_timeouts(call->client)));
	call->connection = (struct pool_request){
		.pool = &call->client->tenant->pool,
		.permit = &call->verdict.permit,
		.fresh = fresh,
		.upgrades = call->request.websocket,
		.repeatable = request_is_repeatable(&call->request, &call->target),
		.done = on_connection,
	};
	pool_acquire(&call->connection);
}

void call_retry(struct call *call, enum retry kind, const struct failure *otherwise)
{
	bool is_safe = kind == RETRY_UNTOUCHED ? !call->kept.overflowed && !call->secrets.to_origin
	                                       : call->connection.repeatable;

	if (!is_safe || call->retries++ == RETRIES_MAX) {
		call_fail(call, otherwise);
		return;
	}
	detach(&call->back, ENDING_BROKEN);
	connect_origin(call, kind == RETRY_MAYBE_SEEN);
}

static void on_signing_key(struct key_claim *claim, const struct sigv4_key *key)
{
	struct call *call = CONTAINER_OF(claim, struct call, secrets.signing.claim);

	if (signing_take_key(&call->secrets.signing, call->secrets.secret_set, key))
		connect_origin(call, false);
	else
		call_refuse(call, REASON_SECRET_UNAVAILABLE);
}

static void claim_signing_key(struct call *call)
{
	struct signing *signing = &call->secrets.signing;

	signing->claim.done = on_signing_key;
	signing_keys_claim(call->client->services->signing_keys, call->client->tenant->name,
	                   &call->target.origin.host, &signing->scope, &signing->claim);
}

static void on_recorded(struct audit_queue_waiter *waiter, bool written)
{
	struct call *call = CONTAINER_OF(waiter, struct call, log.waiter);

	if (written && call->secrets.signing.wanted)
		claim_signing_key(call);
	else if (written)
		connect_origin(call, false);
	else
		call_refuse(call, REASON_AUDIT_UNAVAILABLE);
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

static bool admit(struct call *call, struct failure *failure)
{
	struct client *client = call->client;
	const struct message *request = &call->request;
	const struct origin *tunnel = client->tunnel ? &client->tunnel->origin : NULL;
	bool readable = request_target(request, tunnel, &call->target, failure);

	if ((!tunnel && !client_identify_by(client, request, failure)) || !readable)
		return false;
	call->verdict = policy_decide(client->tenant->sandbox, &call->target);
	if (!verdict_allows(&call->verdict) && !call->verdict.asks && !call->verdict.is_internal)
		return failure_set(failure, call->verdict.reason, NULL);
	call->secrets.scanners = client->services->scanners;
	call->secrets.tenant = client->tenant;
	call->secrets.secret_set = &client->tenant->secret_set;
	call->secrets.permit = &call->verdict.permit;
	return count_call(call, failure);
}

void call_record(struct call *call)
{
	struct call_log_facts facts = facts_of(call);
	struct gathered_body body = {buffer_slice(&call->kept), call->request_done, call->holds_body};
	struct failure failure;

	if (!call_secrets_plan(&call->secrets, &call->request, body, &call->arena, &failure) ||
	    !call_pay_admission(call, &failure))
		call_fail(call, &failure);
	else if (!call_log_begin(&call->log, &facts, on_recorded))
		call_refuse(call, REASON_AUDIT_UNAVAILABLE);
	else
		call->admission.is_recorded = true;
}

void call_consent(struct call *call)
{
	const struct message consent = {.status = 100, .phrase = SLICE_INIT("Continue")};

	if (!request_expects_continue(&call->request))
		return;
	call->front->kind->head(call->front, &consent);
	call->request.fields = fields_without(&call->request.fields, "Expect", &call->arena);
}

/* An inspector may have gathered some of it, or all. */
static void hold_body(struct call *call)
{
	if (call->request.length > HELD_BODY_MAX || buffer_length(&call->kept) > HELD_BODY_MAX) {
		call_fail(call, &held_body_too_large);
		return;
	}
	call->holds_body = true;
	call->kept.limit = HELD_BODY_MAX;
	if (call->request_done) {
		call_record(call);
		return;
	}
	timer_set(&call->timer, client_timeouts(call->client)->head);
	call_consent(call);
	if (call->front->stalled)
		call->front->kind->wake(call->front);
}

void call_proceed(struct call *call)
{
	struct failure failure;
	enum admission_result result = admission_settle(&call->admission, &failure);

	if (result == ADMISSION_REFUSED)
		call_fail(call, &failure);
	else if (result == ADMISSION_HELD)
		timer_clear(&call->timer);
	else if (call_secrets_needs_body(&call->secrets, &call->request))
		hold_body(call);
	else
		call_record(call);
}

static void on_operator_reply(struct admission *admission)
{
	call_proceed(CONTAINER_OF(admission, struct call, admission));
}

void call_begin(struct call *call)
{
	struct failure failure;

	call->request_done = call->request.body == BODY_NONE;
	traceparent_find(&call->request.fields, &call->log.trace_id, &call->log.span_id);
	if (!admit(call, &failure))
		call_fail(call, &failure);
	else if (call->verdict.is_internal)
		internal_begin(call);
	else if (call->verdict.binding)
		inspect_begin(call);
	else
		call_proceed(call);
}

void call_review(struct call *call)
{
	if (call->verdict.is_internal)
		return;
	admission_review(&call->admission);
	if (!inspect_review(call))
		return;
	if (admission_is_held(&call->admission))
		call_proceed(call);
	else if (!verdict_allows(&call->verdict))
		call_refuse(call, call->verdict.reason);
	else if (!call_secrets_is_permitted(&call->secrets))
		call_refuse(call, REASON_SECRET_OUT_OF_SCOPE);
	else if (!dial_is_permitted(&call->verdict.permit, pool_endpoint(&call->connection)))
		call_refuse(call, REASON_PRIVATE_ADDRESS);
}

static void dispose(struct task *task)
{
	struct arena arena = CONTAINER_OF(task, struct call, disposal)->arena;

	arena_release(&arena);
}

struct call *call_new(struct client *client, struct side *side)
{
	struct arena arena = {0};
	struct call *call = ARENA_NEW(&arena, struct call, 1);

	call->arena = arena;
	call->client = client;
	call->front = side;
	call->kept = buffer_growing(REPLAY_MAX);
	call->queued = buffer_growing(2 * (size_t)HELD_BODY_MAX);
	call->disposal = (struct task){.run = dispose, .phase = PHASE_FREE};
	call_log_init(&call->log, client);
	admission_init(&call->admission, &call->log, &call->target, &call->verdict, on_operator_reply);
	timer_init(&call->timer, expire);
	side->call = call;
	return call;
}

struct arena *call_arena(struct call *call)
{
	return &call->arena;
}

struct message *call_request(struct call *call)
{
	return &call->request;
}
