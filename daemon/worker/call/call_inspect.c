#include "daemon/worker/call/call_inspect.h"

enum {
	WORDS_MAX = 256 * 1024
};

void inspect_add(struct call *call, enum intent_kind kind)
{
	struct call_inspection **last = &call->inspections;

	while (*last)
		last = &(*last)->next;
	*last = ARENA_NEW(&call->arena, struct call_inspection, 1);
	(*last)->inspection = (struct inspection){
		.kind = kind,
		.sandbox = call->client->tenant->sandbox,
		.request = &call->request,
		.target = &call->admission.target,
		.arena = &call->arena,
	};
}

enum progress inspect_read(struct call *call, struct failure *failure)
{
	enum progress result = PARSE_DONE;

	for (struct call_inspection *each = call->inspections; each; each = each->next) {
		if (each->is_done)
			continue;
		enum progress progress = inspection_read(&each->inspection, buffer_slice(&call->kept),
		                                         call_is_received(call), failure);
		if (progress == PARSE_INVALID)
			return PARSE_INVALID;
		if (progress == PARSE_INCOMPLETE)
			result = PARSE_INCOMPLETE;
		each->is_done = progress == PARSE_DONE;
	}
	return result;
}

void inspect_decide(struct call *call)
{
	SCOPED(buffer_release) struct buffer detail = buffer_growing(WORDS_MAX);
	struct admission *admission = &call->admission;

	admission->target.intent = &call->inspections->inspection.intent;
	admission_decide(admission);
	intent_write_detail(&detail, admission->target.intent, admission->verdict.act);
	admission->log.detail = arena_copy(&call->arena, buffer_slice(&detail));
}

bool inspect_review(struct call *call, struct failure *failure)
{
	const struct binding *binding = call->admission.verdict.binding;

	for (struct call_inspection *each = call->inspections; each; each = each->next)
		each->inspection.sandbox = call->client->tenant->sandbox;
	return call->inspections || !binding ||
	       failure_set(failure, binding->spec->reason,
	                   "it began before the entry that now binds it");
}

static const char *describe_act(struct call *call)
{
	SCOPED(buffer_release) struct buffer words = buffer_growing(WORDS_MAX);
	const struct verdict *verdict = &call->admission.verdict;

	act_format(&words, verdict->act);
	if (verdict->reason == REASON_TOO_LARGE)
		buffer_add_text(&words, " needs approval, and the call does more than can be shown");
	else if (verdict->reason != REASON_NOT_APPROVED)
		act_explain_refusal(&words, verdict->act, verdict->rule);
	return arena_copy(&call->arena, buffer_slice(&words)).data;
}

void inspect_amend(struct call *call, struct failure *failure)
{
	if (!call->inspections)
		return;

	const struct inspection *inspection = &call->inspections->inspection;
	const struct inspector *inspector = inspection_inspector(inspection);
	const struct verdict *verdict = &call->admission.verdict;

	if (verdict->act && failure->reason == verdict->reason && !failure->cause)
		failure->cause = describe_act(call);
	if (verdict->reason == REASON_TOO_LARGE && failure->reason == REASON_TOO_LARGE)
		failure->status = 413;
	if (inspector->needs_success && inspector->needs_success(inspection, failure->reason))
		failure->status = 200;
}

bool inspect_reword(struct call *call, enum reason reason, struct refusal_answer *answer)
{
	if (!call->inspections)
		return false;

	struct inspection *inspection = &call->inspections->inspection;
	const struct inspector *inspector = inspection_inspector(inspection);
	struct inspection_refusal refusal = {reason, call->admission.log.id.text, *answer};

	if (inspector->reword)
		inspector->reword(inspection, &refusal);

	bool is_reworded = refusal.answer.body.data != answer->body.data;
	*answer = refusal.answer;
	return is_reworded && inspection->drains;
}

void inspect_prepare(struct call *call, struct message *request, struct arena *arena)
{
	for (struct call_inspection *each = call->inspections; each; each = each->next) {
		const struct inspector *inspector = inspection_inspector(&each->inspection);
		if (inspector->prepare)
			inspector->prepare(&each->inspection, request, arena);
	}
}

bool inspect_receive(struct call *call, const struct message *response, struct message *passed,
                     struct failure *failure)
{
	bool is_readable = true;

	if (response->status < 200 && response->status != 101)
		return true;
	for (struct call_inspection *each = call->inspections; each && is_readable; each = each->next) {
		const struct inspector *inspector = inspection_inspector(&each->inspection);
		struct answer_filters filters = {0};

		if (inspector->receive)
			is_readable = inspector->receive(&each->inspection, response, &filters, failure);
		filter_chain_add(&call->filters.to_client, FILTER_INSPECT, filters.to_client);
		filter_chain_add(&call->filters.to_origin, FILTER_INSPECT, filters.to_origin);
		if (filters.to_client && passed->body == BODY_SIZED) {
			passed->body = BODY_STREAMED;
			passed->has_length = false;
		}
	}
	return is_readable;
}

void inspect_release(struct call *call)
{
	for (struct call_inspection *each = call->inspections; each; each = each->next)
		inspection_release(&each->inspection);
}
