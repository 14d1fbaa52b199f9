#include "daemon/worker/admission/admission.h"

#include <stdlib.h>

void warrant_init(struct warrant *warrant, struct entry *entry, const struct target *target,
                  struct verdict *verdict, void (*resume)(struct warrant *warrant))
{
	*warrant =
		(struct warrant){.entry = entry, .target = target, .verdict = verdict, .resume = resume};
}

static void on_reply(struct inquirer *inquirer, enum reply reply, struct slice user)
{
	struct warrant *warrant = CONTAINER_OF(inquirer, struct warrant, inquirer);

	if (reply == REPLY_APPROVED) {
		warrant->approved = true;
		warrant->approver = slice_duplicate(user);
		warrant->entry->approved_by = slice_of(warrant->approver);
	} else {
		warrant->is_refused = true;
		warrant->refusal = reply;
	}
	warrant_review(warrant);
	warrant->resume(warrant);
}

static enum leave refuse(struct failure *failure, struct failure why)
{
	*failure = why;
	return LEAVE_REFUSED;
}

static enum leave hold(struct warrant *warrant, struct failure *failure)
{
	struct client *client = warrant->entry->client;
	struct inquiry inquiry = {
		.kind = warrant->verdict->act ? INQUIRY_OPERATION : INQUIRY_CALL,
		.sandbox = slice_of(client->tenant->name),
		.target = *warrant->target,
		.operation = warrant->entry->detail,
	};

	if (warrant_is_held(warrant))
		return LEAVE_HELD;
	warrant->inquirer.replied = on_reply;
	return inquiries_ask(client->worker, &warrant->inquirer, &inquiry, failure) ? LEAVE_HELD
	                                                                            : LEAVE_REFUSED;
}

static void note_grant(struct warrant *warrant)
{
	const struct reliance *reliance = &warrant->verdict->reliance;

	warrant->entry->grant = (struct slice){0};
	for (size_t i = COUNT_OF(reliance->grants); reliance->count && i--;)
		if (reliance->grants[i])
			warrant->entry->grant = slice_of(booked_of(reliance->grants[i])->terms.id);
}

static struct verdict decide(const struct warrant *warrant)
{
	struct standing standing = {warrant->approved,
	                            warrant->is_under_way ? &warrant->verdict->reliance : NULL};

	return policy_decide_again(warrant->entry->client->tenant->sandbox, warrant->target, standing);
}

void warrant_review(struct warrant *warrant)
{
	*warrant->verdict = decide(warrant);
	note_grant(warrant);
}

enum leave warrant_settle(struct warrant *warrant, struct failure *failure)
{
	const struct verdict *verdict = warrant->verdict;

	if (warrant->is_refused)
		return refuse(failure, inquiries_failure(warrant->refusal));
	/* Each turn has seen a grant run out, which the next verdict leaves aside. */
	while (verdict->reliance.count && !granted_take_use(&verdict->reliance))
		warrant_review(warrant);
	if (verdict->asks)
		return hold(warrant, failure);
	if (warrant_is_held(warrant))
		inquiries_withdraw(&warrant->inquirer);
	note_grant(warrant);
	warrant->is_under_way = verdict_allows(verdict);
	return warrant->is_under_way ? LEAVE_GIVEN : refuse(failure, failure_of(verdict->reason, NULL));
}

bool warrant_pass(struct warrant *warrant, size_t *length, struct failure *failure)
{
	size_t paid = 0;

	while (warrant->verdict->reliance.count && warrant->is_under_way && paid < *length) {
		paid += granted_take_bytes(&warrant->verdict->reliance, *length - paid);
		if (paid == *length)
			break;
		/* A grant has ended. The file may allow the call all the same. */
		struct verdict without = decide(warrant);
		if (!verdict_allows(&without)) {
			*length = paid;
			return failure_set(failure, without.reason, "its grant has ended");
		}
		*warrant->verdict = without;
		note_grant(warrant);
	}
	return true;
}

void warrant_release(struct warrant *warrant)
{
	struct entry *entry = warrant->entry;

	if (warrant_is_held(warrant) && warrant->verdict->asks && !entry->id.text[0]) {
		struct entry_facts facts = {
			.kind = scheme_is_tunnel(warrant->target->origin.scheme) ? AUDIT_TUNNEL : AUDIT_HTTP,
			.target = warrant->target,
			.rule = warrant->verdict->rule,
		};
		entry_fail(entry, &facts, REASON_NOT_APPROVED);
	}
	if (warrant_is_held(warrant))
		inquiries_withdraw(&warrant->inquirer);
	if (warrant->is_under_way && !warrant->is_recorded)
		granted_return_use(&warrant->verdict->reliance);
	warrant->is_under_way = false;
	if (warrant->approver) {
		entry->approved_by = (struct slice){0};
		free(STEAL(warrant->approver));
	}
}
