#include "daemon/worker/admission/call_log.h"

#include "base/os/clock.h"
#include "daemon/audit/write/subject.h"
#include "policy/inspect/providers.h"

void entry_init(struct entry *entry, struct client *client)
{
	*entry = (struct entry){
		.client = client,
		.started = clock_steady_microseconds(),
		.outcome = {.reason = REASON_NONE, .unsent = true},
	};
}

static struct audit_call describe(const struct entry *entry, const struct entry_facts *facts,
                                  enum reason reason)
{
	const struct client *client = entry->client;
	const struct target *target = facts->target;
	struct audit_call call = {
		.time = clock_wall(),
		.kind = facts->kind,
		.sandbox = slice_of(client->tenant ? client->tenant->name : NULL),
		.census_row = client->tenant ? client->tenant->budget->census_row : CENSUS_ROW_OF_STRANGERS,
		.client = slice_of(client->source_text),
		.run = slice_of(client->listener->run),
		.reason = reason,
		.rule = slice_of(facts->rule ? facts->rule->text : NULL),
		.rule_source = slice_of(facts->rule ? facts->rule->source : NULL),
		.grant = entry->grant,
		.approved_by = entry->approved_by,
		.trace_id = entry->trace_id,
		.span_id = entry->span_id,
		.detail = entry->detail,
		.policy = slice_of(worker_policy(client->worker)->digest),
		.origin = target->origin.host.length ? &target->origin : NULL,
		.method = target->method,
		.path = target->path,
		.flags = facts->flags,
	};

	audit_set_subject(&call, client->tenant ? client->tenant->sandbox : NULL);
	if (facts->plan && facts->plan->misdirected)
		call.flags |= AUDIT_PLACEHOLDER_MISDIRECTED;
	if (facts->plan) {
		call.secrets = facts->plan->names;
		call.secret_count = facts->plan->count;
	}
	return call;
}

bool entry_begin(struct entry *entry, const struct entry_facts *facts,
                 void (*resume)(struct journal_waiter *waiter, bool written))
{
	struct audit_call call = describe(entry, facts, REASON_NONE);

	entry->waiter.resume = resume;
	entry->open = journal_begin(entry->client->worker->journal, &call, &entry->waiter);
	entry->id = call.id;
	return entry->open;
}

static const struct audit_outcome *conclude(struct entry *entry, bool complete)
{
	entry->outcome.complete = complete;
	entry->outcome.microseconds = clock_steady_microseconds() - entry->started;
	return &entry->outcome;
}

void entry_end(struct entry *entry, bool complete)
{
	if (entry->open)
		journal_end(entry->client->worker->journal, &entry->id, conclude(entry, complete),
		            &entry->waiter);
	entry->open = false;
}

static const char *skipped_service(const struct tenant *tenant, const struct target *target,
                                   enum reason reason)
{
	if (reason != REASON_NOT_ALLOWED || !tenant || !tenant->sandbox)
		return NULL;
	return providers_skipped_by_rule(tenant->sandbox->policy, tenant->sandbox, target);
}

/* For keymoat.internal. */
static void remember_refusal(struct tenant *tenant, const struct target *target,
                             enum audit_kind kind, enum reason reason)
{
	char storage[RECENT_TEXT_MAX];
	struct buffer rule = buffer_fixed(storage, sizeof storage);
	const struct target tunnel = {.origin = target->origin};
	const struct target *subject = kind == AUDIT_TUNNEL ? &tunnel : target;

	if (target->origin.host.length && !skipped_service(tenant, subject, reason))
		target_format_rule(&rule, subject);
	recent_add(&tenant->budget->recent, reason, rule.overflowed ? SLICE("") : buffer_slice(&rule),
	           host_slice(&target->origin.host));
}

void entry_fail(struct entry *entry, const struct entry_facts *facts, enum reason reason)
{
	struct client *client = entry->client;

	if (client->tenant && reason_info(reason)->denies)
		remember_refusal(client->tenant, facts->target, facts->kind, reason);
	if (entry->open) {
		entry->outcome.reason = reason;
		entry_end(entry, reason_info(reason)->denies && entry->outcome.unsent);
		return;
	}
	struct audit_call call = describe(entry, facts, reason);
	journal_whole(client->worker->journal, client->tenant ? &client->tenant->refusals : NULL, &call,
	              conclude(entry, true));
	entry->id = call.id;
}

struct refusal_answer entry_refuse(struct entry *entry, const struct entry_facts *facts,
                                   const struct failure *failure, struct arena *arena)
{
	const struct tenant *tenant = entry->client->tenant;

	entry->outcome.status = failure_status(failure);
	entry_fail(entry, facts, failure->reason);

	/* "CONNECT" is how a tunnel was asked for, and no part of the rule that would allow it. */
	struct target subject = {.origin = facts->target->origin};
	struct refusal refusal = {
		.failure = *failure,
		.sandbox = tenant ? tenant->name : NULL,
		.target = facts->kind == AUDIT_TUNNEL ? &subject : facts->target,
		.deny_rule = failure->reason == REASON_DENIED && facts->rule ? facts->rule->text : NULL,
		.id = entry->id.text,
		.of_connect = facts->kind == AUDIT_TUNNEL,
	};
	if (subject.origin.host.length == 0)
		refusal.target = NULL;
	else
		refusal.skipped_service = skipped_service(tenant, refusal.target, failure->reason);
	return refusal_compose(&refusal, arena);
}
