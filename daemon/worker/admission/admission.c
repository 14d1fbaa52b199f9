#include "daemon/worker/admission/admission.h"

#include "daemon/worker/admission/grant_use.h"
#include "daemon/worker/core/tenant.h"

#include <stdlib.h>

void admission_init(struct admission *admission, const struct admission_owner *owner,
                    enum audit_kind kind, struct caller caller,
                    struct approval_requests *approval_requests)
{
	admission->owner = owner;
	admission->kind = kind;
	admission->approval_requests = approval_requests;
	call_log_init(&admission->log, caller);
}

static const struct tenant *tenant_of(const struct admission *admission)
{
	return admission->log.caller.tenant;
}

static bool has_taken_uses(const struct admission *admission)
{
	return admission->state == ADMISSION_ALLOWED || admission->state == ADMISSION_RECORDED;
}

static void refuse(struct admission *admission, struct failure failure)
{
	admission->owner->refused(admission, &failure);
}

static struct verdict decide(const struct admission *admission)
{
	struct prior_decisions prior = {
		.approved = admission->approver != NULL,
		.used_grants = has_taken_uses(admission) ? &admission->verdict.used_grants : NULL,
	};

	return policy_decide_again(tenant_of(admission)->sandbox, &admission->target, prior);
}

/* The record names one grant: the sandbox's own, or else that of its nearest ancestor. */
static void note_grant(struct admission *admission)
{
	const struct used_grants *used = &admission->verdict.used_grants;

	admission->log.grant = (struct slice){0};
	for (size_t i = COUNT_OF(used->grants); used->count && i--;)
		if (used->grants[i])
			admission->log.grant = slice_of(active_grant_of(used->grants[i])->terms.id);
}

void admission_decide(struct admission *admission)
{
	admission->verdict = decide(admission);
}

void admission_decide_again(struct admission *admission)
{
	admission_decide(admission);
	note_grant(admission);
}

static void on_reply(struct approval_waiter *waiter, enum reply reply, struct slice user)
{
	struct admission *admission = CONTAINER_OF(waiter, struct admission, approval);

	if (reply == REPLY_APPROVED) {
		admission->approver = slice_duplicate(user);
		admission->log.approved_by = slice_of(admission->approver);
	}
	admission_decide_again(admission);
	if (reply == REPLY_APPROVED)
		admission_proceed(admission);
	else
		refuse(admission, approval_requests_failure(reply));
}

static void hold(struct admission *admission)
{
	struct approval_request request = {
		.kind = admission->verdict.act ? APPROVAL_REQUEST_OPERATION : APPROVAL_REQUEST_CALL,
		.sandbox = slice_of(tenant_of(admission)->name),
		.target = admission->target,
		.operation = admission->log.detail,
	};
	SCOPED(buffer_release) struct buffer fields = buffer_growing(SIZE_MAX / 2);
	const struct admission_owner *owner = admission->owner;
	struct failure failure;

	/* The record of an approval has the rule that this path makes. */
	if (admission->log.masked_path.length)
		request.target.path = admission->log.masked_path;
	if (!admission->approval.open && owner->preview &&
	    !owner->preview(admission, &request.content, &fields)) {
		admission->awaits_preview = true;
		return;
	}
	admission->approval.replied = on_reply;
	if (admission->approval.open || approval_requests_ask(admission->approval_requests,
	                                                      &admission->approval, &request, &failure))
		admission->owner->held(admission);
	else
		refuse(admission, failure);
}

void admission_proceed(struct admission *admission)
{
	const struct verdict *verdict = &admission->verdict;

	admission->awaits_preview = false;
	/* This loop ends: in each pass a grant has run out, and the next decision skips that grant. */
	while (verdict->used_grants.count && !grant_use_take(&verdict->used_grants))
		admission_decide_again(admission);
	if (verdict->asks) {
		hold(admission);
		return;
	}
	approval_requests_withdraw(&admission->approval);
	note_grant(admission);
	if (verdict_allows(verdict)) {
		admission->state = ADMISSION_ALLOWED;
		admission->owner->allowed(admission);
	} else {
		refuse(admission, failure_of(verdict->reason, NULL));
	}
}

bool admission_enforce(struct admission *admission)
{
	if (admission_is_held(admission))
		admission_proceed(admission);
	else if (!verdict_allows(&admission->verdict))
		refuse(admission, failure_of(admission->verdict.reason, NULL));
	else
		return true;
	return false;
}

/* Shortens `*length` to what the grants allow. False if it had to. */
static bool charge_grants(struct admission *admission, size_t *length, struct failure *failure)
{
	size_t paid = 0;

	while (admission->verdict.used_grants.count && paid < *length) {
		paid += grant_use_take_bytes(&admission->verdict.used_grants, *length - paid);
		if (paid == *length)
			break;
		/* A grant has ended, but a rule of the policy may allow the call without it. */
		struct verdict without = decide(admission);
		if (!verdict_allows(&without)) {
			*length = paid;
			return failure_set(failure, without.reason, "its grant has ended");
		}
		admission->verdict = without;
		note_grant(admission);
	}
	return true;
}

bool admission_charge(struct admission *admission, enum limit limit, struct slice *data,
                      struct failure *failure)
{
	if (!admission->log.open)
		return true;

	bool is_granted = charge_grants(admission, &data->length, failure);
	return quota_take(tenant_of(admission), limit, data, failure) && is_granted;
}

struct call_log_facts admission_facts(const struct admission *admission)
{
	return (struct call_log_facts){
		.kind = admission->kind,
		.target = &admission->target,
		.rule = admission->verdict.rule,
		.plan = admission->plan,
		.flags = admission->verdict.learned ? AUDIT_LEARNED : 0,
	};
}

static void on_written(struct audit_queue_waiter *waiter, bool written)
{
	struct admission *admission = CONTAINER_OF(waiter, struct admission, log.waiter);

	if (written)
		admission->owner->recorded(admission);
	else
		refuse(admission, failure_of(REASON_AUDIT_UNAVAILABLE, NULL));
}

void admission_record(struct admission *admission, struct admission_cost cost)
{
	const struct admission_owner *owner = admission->owner;
	const struct tenant *tenant = tenant_of(admission);
	const struct demand demand = {
		.sent = cost.sent,
		.to_send = cost.to_send,
		.meter = metered_kind_of(&tenant->sandbox->policy->metered, &admission->target),
	};
	struct call_log_facts facts = admission_facts(admission);
	struct failure failure;

	if (!charge_grants(admission, &cost.body, &failure) ||
	    !quota_admit(tenant, &demand, &failure) ||
	    (owner->charged && !owner->charged(admission, demand.meter, &failure)))
		refuse(admission, failure);
	else if (!call_log_begin(&admission->log, &facts, on_written))
		refuse(admission, failure_of(REASON_AUDIT_UNAVAILABLE, NULL));
	else
		admission->state = ADMISSION_RECORDED;
}

void admission_end(struct admission *admission, bool complete)
{
	struct call_log *log = &admission->log;
	bool has_record = log->id.text[0] != '\0';

	call_log_end(log, complete);
	if (admission_is_held(admission) && admission->verdict.asks && !has_record) {
		struct call_log_facts facts = admission_facts(admission);
		call_log_fail(log, &facts, REASON_NOT_APPROVED);
	}
	approval_requests_withdraw(&admission->approval);
	if (admission->state == ADMISSION_ALLOWED)
		grant_use_return(&admission->verdict.used_grants);
	admission->state = ADMISSION_ENDED;
	admission->awaits_preview = false;
	log->approved_by = (struct slice){0};
	free(STEAL(admission->approver));
}
