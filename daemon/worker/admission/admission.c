#include "daemon/worker/admission/admission.h"

#include "daemon/worker/admission/grant_use.h"

#include <stdlib.h>

void admission_init(struct admission *admission, struct call_log *log, const struct target *target,
                    struct verdict *verdict, void (*resume)(struct admission *admission))
{
	*admission =
		(struct admission){.log = log, .target = target, .verdict = verdict, .resume = resume};
}

static void on_reply(struct approval_waiter *approval_waiter, enum reply reply, struct slice user)
{
	struct admission *admission = CONTAINER_OF(approval_waiter, struct admission, approval_waiter);

	if (reply == REPLY_APPROVED) {
		admission->approved = true;
		admission->approver = slice_duplicate(user);
		admission->log->approved_by = slice_of(admission->approver);
	} else {
		admission->is_refused = true;
		admission->refusal = reply;
	}
	admission_review(admission);
	admission->resume(admission);
}

static enum admission_result refuse(struct failure *failure, struct failure why)
{
	*failure = why;
	return ADMISSION_REFUSED;
}

static enum admission_result hold(struct admission *admission, struct failure *failure)
{
	struct client *client = admission->log->client;
	struct approval_request approval_request = {
		.kind = admission->verdict->act ? APPROVAL_REQUEST_OPERATION : APPROVAL_REQUEST_CALL,
		.sandbox = slice_of(client->tenant->name),
		.target = *admission->target,
		.operation = admission->log->detail,
	};

	if (admission_is_held(admission))
		return ADMISSION_HELD;
	admission->approval_waiter.replied = on_reply;
	return approval_requests_ask(client->services->approval_requests, &admission->approval_waiter,
	                             &approval_request, failure)
	           ? ADMISSION_HELD
	           : ADMISSION_REFUSED;
}

static void note_grant(struct admission *admission)
{
	const struct used_grants *used_grants = &admission->verdict->used_grants;

	admission->log->grant = (struct slice){0};
	for (size_t i = COUNT_OF(used_grants->grants); used_grants->count && i--;)
		if (used_grants->grants[i])
			admission->log->grant = slice_of(active_grant_of(used_grants->grants[i])->terms.id);
}

static struct verdict decide(const struct admission *admission)
{
	struct prior_decisions prior = {
		admission->approved, admission->is_under_way ? &admission->verdict->used_grants : NULL};

	return policy_decide_again(admission->log->client->tenant->sandbox, admission->target, prior);
}

void admission_review(struct admission *admission)
{
	*admission->verdict = decide(admission);
	note_grant(admission);
}

enum admission_result admission_settle(struct admission *admission, struct failure *failure)
{
	const struct verdict *verdict = admission->verdict;

	if (admission->is_refused)
		return refuse(failure, approval_requests_failure(admission->refusal));
	/* Each turn has seen a grant run out, which the next verdict leaves aside. */
	while (verdict->used_grants.count && !grant_use_take(&verdict->used_grants))
		admission_review(admission);
	if (verdict->asks)
		return hold(admission, failure);
	if (admission_is_held(admission))
		approval_requests_withdraw(&admission->approval_waiter);
	note_grant(admission);
	admission->is_under_way = verdict_allows(verdict);
	return admission->is_under_way ? ADMISSION_ALLOWED
	                               : refuse(failure, failure_of(verdict->reason, NULL));
}

bool admission_pass(struct admission *admission, size_t *length, struct failure *failure)
{
	size_t paid = 0;

	while (admission->verdict->used_grants.count && admission->is_under_way && paid < *length) {
		paid += grant_use_take_bytes(&admission->verdict->used_grants, *length - paid);
		if (paid == *length)
			break;
		/* A grant has ended. The file may allow the call all the same. */
		struct verdict without = decide(admission);
		if (!verdict_allows(&without)) {
			*length = paid;
			return failure_set(failure, without.reason, "its grant has ended");
		}
		*admission->verdict = without;
		note_grant(admission);
	}
	return true;
}

void admission_release(struct admission *admission)
{
	struct call_log *log = admission->log;

	if (admission_is_held(admission) && admission->verdict->asks && !log->id.text[0]) {
		struct call_log_facts facts = {
			.kind = scheme_is_tunnel(admission->target->origin.scheme) ? AUDIT_TUNNEL : AUDIT_HTTP,
			.target = admission->target,
			.rule = admission->verdict->rule,
		};
		call_log_fail(log, &facts, REASON_NOT_APPROVED);
	}
	if (admission_is_held(admission))
		approval_requests_withdraw(&admission->approval_waiter);
	if (admission->is_under_way && !admission->is_recorded)
		grant_use_return(&admission->verdict->used_grants);
	admission->is_under_way = false;
	if (admission->approver) {
		log->approved_by = (struct slice){0};
		free(STEAL(admission->approver));
	}
}
