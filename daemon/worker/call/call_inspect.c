#include "daemon/worker/call/call_inspect.h"

#include "base/memory.h"
#include "daemon/io/time_share.h"
#include "daemon/worker/call/call_leaks.h"

#include <stdlib.h>

enum {
	WORDS_MAX = 256 * 1024
};

/* Passes on a body while the inspectors read it. */
struct stream_filter {
	struct filter filter;
	struct call *call;
	size_t taken;          /* of the data that waits while the filter is paused */
	size_t passed;         /* of the body */
	struct buffer waiting; /* read, but not cleared */
	bool is_judged;
};

void inspect_begin(struct call *call)
{
	call->inspections = inspection_list_new((struct inspection){
		.kind = call->admission.verdict.binding->kind,
		.sandbox = call->client->tenant->sandbox,
		.request = &call->request,
		.target = &call->admission.target,
		.arena = &call->arena,
	});
}

static enum inspection_result take_steps(struct call *call, struct slice *sent, bool is_whole,
                                         struct failure *failure)
{
	enum inspection_result result;

	do
		result = inspection_step(call->inspections, sent, is_whole, failure);
	while (result == INSPECTION_HAS_MORE && !time_share_must_yield());
	return result;
}

enum inspection_result inspect_read(struct call *call, struct failure *failure)
{
	struct slice sent = slice_skip(buffer_slice(&call->kept), call->inspections->taken);

	return take_steps(call, &sent, call_is_received(call), failure);
}

void inspect_decide(struct call *call)
{
	SCOPED(buffer_release) struct buffer detail = buffer_growing(WORDS_MAX);
	struct admission *admission = &call->admission;

	admission->target.intent = &call->inspections->intent;
	admission_decide(admission);
	intent_write_detail(&detail, admission->target.intent, admission->verdict.act);
	admission->log.detail = call_leaks_mask(call, arena_copy(&call->arena, buffer_slice(&detail)));
}

static enum reason refuse(struct call *call, struct failure failure)
{
	call->filter_failure = ARENA_NEW(&call->arena, struct failure, 1);
	*call->filter_failure = failure;
	return failure.reason;
}

/* The call is recorded already, so what it did goes into the record's end. */
static enum reason judge_stream(struct stream_filter *stream, struct buffer *out)
{
	struct admission *admission = &stream->call->admission;

	stream->is_judged = true;
	inspect_decide(stream->call);
	admission->log.outcome.detail = admission->log.detail;
	if (!verdict_allows(&admission->verdict))
		return admission->verdict.reason;
	buffer_add(out, buffer_slice(&stream->waiting));
	buffer_release(&stream->waiting);
	return REASON_NONE;
}

static enum reason pass_cleared(struct stream_filter *stream, struct slice data, struct buffer *out)
{
	size_t count = stream->call->inspections->cleared - stream->passed;
	struct slice waited = slice_head(buffer_slice(&stream->waiting), count);

	buffer_add(out, waited);
	buffer_add(out, slice_head(data, count - waited.length));
	buffer_consume(&stream->waiting, waited.length);
	buffer_add(&stream->waiting, slice_skip(data, count - waited.length));
	stream->passed += count;
	stream->filter.held = buffer_length(&stream->waiting);
	return stream->waiting.overflowed ? REASON_TOO_LARGE : REASON_NONE;
}

static enum reason feed_stream(struct filter *filter, struct slice data, struct buffer *out)
{
	struct stream_filter *stream = (struct stream_filter *)filter;
	struct slice rest = slice_skip(data, stream->taken);
	struct failure failure;
	enum inspection_result result =
		stream->is_judged ? INSPECTION_DONE : take_steps(stream->call, &rest, false, &failure);

	stream->taken = result == INSPECTION_HAS_MORE ? data.length - rest.length : 0;
	if (result == INSPECTION_FAILED)
		return refuse(stream->call, failure);
	if (result == INSPECTION_HAS_MORE)
		return filter_pause(filter, data);
	if (result == INSPECTION_NEEDS_INPUT)
		return pass_cleared(stream, data, out);

	enum reason reason = stream->is_judged ? REASON_NONE : judge_stream(stream, out);
	if (reason == REASON_NONE)
		buffer_add(out, data);
	return reason;
}

static enum reason finish_stream(struct filter *filter, struct buffer *out)
{
	struct stream_filter *stream = (struct stream_filter *)filter;
	struct failure failure;

	if (stream->is_judged)
		return REASON_NONE;
	return inspection_read(stream->call->inspections, SLICE(""), true, &failure) == PARSE_DONE
	           ? judge_stream(stream, out)
	           : refuse(stream->call, failure);
}

static void free_stream(struct filter *filter)
{
	buffer_release(&((struct stream_filter *)filter)->waiting);
	free(filter);
}

void inspect_as_filter(struct call *call)
{
	static const struct filter_kind kind = {feed_stream, finish_stream, free_stream};
	struct stream_filter *stream = NEW(struct stream_filter);

	*stream = (struct stream_filter){{.kind = &kind},
	                                 call,
	                                 .passed = call->inspections->cleared,
	                                 .waiting = buffer_growing(HELD_BODY_MAX)};
	buffer_add(&stream->waiting, slice_skip(buffer_slice(&call->kept), stream->passed));
	buffer_truncate(&call->kept, stream->passed);
	filter_chain_add(&call->filters.to_origin, FILTER_INSPECT, &stream->filter);
}

void inspect_conclude(struct call *call)
{
	SCOPED(buffer_release) struct buffer detail = buffer_growing(WORDS_MAX);
	struct audit_outcome *outcome = &call->admission.log.outcome;
	const struct inspection *models = call->inspections;

	while (models && models->kind != INTENT_MODELS)
		models = models->next;
	if (call->state != CALL_UPGRADED || outcome->detail.length || !models || !models->intent.count)
		return;
	intent_write_detail(&detail, &call->inspections->intent, NULL);
	outcome->detail = call_leaks_mask(call, arena_copy(&call->arena, buffer_slice(&detail)));
}

void inspect_forget_rulings(struct call *call)
{
	for (struct inspection *each = call->inspections; each; each = each->next)
		each->intent.weighed = (struct weighed_acts){0};
}

bool inspect_review(struct call *call, struct failure *failure)
{
	const struct binding *binding = call->admission.verdict.binding;

	for (struct inspection *each = call->inspections; each; each = each->next) {
		const struct inspector *inspector = inspection_inspector(each);
		each->sandbox = call->client->tenant->sandbox;
		if (inspector->review && !inspector->review(each, failure))
			return false;
	}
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
	if (verdict->allowed)
		buffer_format(&words, "; allowed: %s", verdict->allowed);
	return arena_copy(&call->arena, buffer_slice(&words)).data;
}

void inspect_amend(struct call *call, struct failure *failure)
{
	if (!call->inspections)
		return;

	const struct inspection *inspection = call->inspections;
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

	struct inspection *inspection = call->inspections;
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
	for (struct inspection *each = call->inspections; each; each = each->next) {
		const struct inspector *inspector = inspection_inspector(each);
		if (inspector->prepare)
			inspector->prepare(each, request, arena);
	}
}

bool inspect_receive(struct call *call, const struct message *response, struct message *passed,
                     struct failure *failure)
{
	bool is_readable = true;

	if (response->status < 200 && response->status != 101)
		return true;
	for (struct inspection *each = call->inspections; each && is_readable; each = each->next) {
		const struct inspector *inspector = inspection_inspector(each);
		struct answer_filters filters = {0};

		if (inspector->receive)
			is_readable = inspector->receive(each, response, &filters, failure);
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
	inspection_release(call->inspections);
}
