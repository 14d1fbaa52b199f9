#include "daemon/wire/http/request.h"
#include "daemon/worker/call/call_state.h"

enum {
	/* The piece that completes a head may reach past the limit. */
	GATHERED_MAX = 2 * HELD_BODY_MAX,
	WORDS_MAX = 256 * 1024,
};

static void write_detail(struct call *call)
{
	SCOPED(buffer_release) struct buffer detail = buffer_growing(WORDS_MAX);

	intent_write_detail(&detail, call->target.intent, call->verdict.act);
	call->log.detail = arena_copy(&call->arena, buffer_slice(&detail));
}

static void judge(struct call *call)
{
	call->target.intent = &call->inspection->inspection.intent;
	call->verdict = policy_decide(call->client->tenant->sandbox, &call->target);
	write_detail(call);
	call_proceed(call);
}

/* True while the inspector asks for more. */
static bool read_more(struct call *call)
{
	struct call_inspection *own = call->inspection;
	struct failure failure;
	enum progress progress =
		inspection_read(&own->inspection, buffer_slice(&call->kept), call->request_done, &failure);

	own->is_reading = progress == PARSE_INCOMPLETE;
	if (!own->is_reading)
		call->kept.limit = buffer_length(&call->kept) + REPLAY_MAX;
	if (progress == PARSE_INVALID || !call_may_hold(call, &failure))
		call_fail(call, &failure);
	else if (progress == PARSE_DONE)
		judge(call);
	else
		timer_set(&call->timer, client_timeouts(call->client)->head);
	return own->is_reading && call->front;
}

void inspect_begin(struct call *call)
{
	call->inspection = ARENA_NEW(&call->arena, struct call_inspection, 1);
	call->inspection->inspection = (struct inspection){
		.kind = call->verdict.binding->kind,
		.sandbox = call->client->tenant->sandbox,
		.request = &call->request,
		.target = &call->target,
		.arena = &call->arena,
	};
	call->kept.limit = GATHERED_MAX;
	if (read_more(call))
		call_consent(call);
}

bool inspect_review(struct call *call)
{
	const struct binding *binding = call->verdict.binding;
	struct call_inspection *own = call->inspection;

	if (!own && binding)
		call_fail(call, &(struct failure){.reason = binding->spec->reason,
		                                  .cause = "it began before the entry that now binds it"});
	if (!own)
		return !binding;
	own->inspection.sandbox = call->client->tenant->sandbox;
	return !own->is_draining && !(own->is_reading && call->verdict.asks);
}

void inspect_body(struct call *call, struct slice data)
{
	if (call->inspection->is_draining) {
		timer_set(&call->timer, client_timeouts(call->client)->idle);
		return;
	}
	buffer_add(&call->kept, data);
	read_more(call);
}

void inspect_end(struct call *call)
{
	const struct inspection_refusal *inspection_refusal = &call->inspection->inspection_refusal;

	if (call->inspection->is_draining)
		call_answer(call, inspection_refusal->answer.response, inspection_refusal->answer.body);
	else
		read_more(call);
}

static const char *describe_act(struct call *call)
{
	SCOPED(buffer_release) struct buffer words = buffer_growing(WORDS_MAX);
	const struct verdict *verdict = &call->verdict;

	act_format(&words, verdict->act);
	if (verdict->reason == REASON_TOO_LARGE)
		buffer_add_text(&words, " needs approval, and the call does more than can be shown");
	else if (verdict->reason != REASON_NOT_APPROVED)
		act_explain_refusal(&words, verdict->act, verdict->rule);
	return arena_copy(&call->arena, buffer_slice(&words)).data;
}

void inspect_amend(struct call *call, struct failure *failure)
{
	const struct inspection *inspection = &call->inspection->inspection;
	const struct inspector *inspector = inspection_inspector(inspection);

	if (call->verdict.act && failure->reason == call->verdict.reason && !failure->cause)
		failure->cause = describe_act(call);
	if (call->verdict.reason == REASON_TOO_LARGE && failure->reason == REASON_TOO_LARGE)
		failure->status = 413;
	if (inspector->needs_success && inspector->needs_success(inspection, failure->reason))
		failure->status = 200;
}

static void drain(struct call *call)
{
	call->inspection->is_draining = true;
	buffer_release(&call->kept);
	timer_set(&call->timer, client_timeouts(call->client)->idle);
	call->front->kind->wake(call->front);
}

void inspect_object(struct call *call, enum reason reason, struct refusal_answer usual,
                    bool has_left)
{
	struct inspection *inspection = &call->inspection->inspection;
	const struct inspector *inspector = inspection_inspector(inspection);
	struct inspection_refusal *inspection_refusal = &call->inspection->inspection_refusal;

	*inspection_refusal = (struct inspection_refusal){reason, call->log.id.text, usual};
	if (inspector->object)
		inspector->object(inspection, inspection_refusal);

	bool is_reworded = inspection_refusal->answer.body.data != usual.body.data;
	if (is_reworded && inspection->drains && !has_left && !call->request_done)
		drain(call);
	else
		call_answer(call, inspection_refusal->answer.response, inspection_refusal->answer.body);
}

void inspect_prepare(struct call *call, struct message *request, struct arena *arena)
{
	struct inspection *inspection = &call->inspection->inspection;
	const struct inspector *inspector = inspection_inspector(inspection);

	if (inspector->prepare)
		inspector->prepare(inspection, request, arena);
}

bool inspect_receive(struct call *call, const struct message *response, struct message *passed,
                     struct failure *failure)
{
	struct inspection *inspection = &call->inspection->inspection;
	const struct inspector *inspector = inspection_inspector(inspection);
	struct call_secrets *secrets = &call->secrets;
	struct answer_filters filters = {0};

	if (!inspector->receive || (response->status < 200 && response->status != 101))
		return true;

	bool is_readable = inspector->receive(inspection, response, &filters, failure);
	secrets->to_client = filter_chain(filters.to_client, secrets->to_client);
	secrets->to_origin = filter_chain(filters.to_origin, secrets->to_origin);
	if (filters.to_client && passed->body == BODY_SIZED) {
		passed->body = BODY_STREAMED;
		passed->has_length = false;
	}
	return is_readable;
}
