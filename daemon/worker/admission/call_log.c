#include "daemon/worker/admission/call_log.h"

#include "base/os/clock.h"
#include "daemon/audit/write/subject.h"
#include "policy/inspect/providers.h"

void call_log_init(struct call_log *log, struct caller caller)
{
	*log = (struct call_log){
		.caller = caller,
		.started = clock_steady_microseconds(),
		.outcome = {.reason = REASON_NONE, .unsent = true},
	};
}

static struct audit_call describe(const struct call_log *log, const struct call_log_facts *facts,
                                  enum reason reason)
{
	const struct caller *caller = &log->caller;
	const struct target *target = facts->target;
	struct audit_call call = {
		.time = clock_wall(),
		.kind = facts->kind,
		.sandbox = slice_of(caller->tenant ? caller->tenant->name : NULL),
		.counters_row = caller->tenant ? budget_counters_row(caller->tenant->budget)
	                                   : COUNTERS_ROW_OF_UNIDENTIFIED,
		.client = slice_of(caller->address),
		.run = slice_of(caller->run),
		.reason = reason,
		.rule = slice_of(facts->rule ? facts->rule->text : NULL),
		.rule_source = slice_of(facts->rule ? facts->rule->source : NULL),
		.grant = log->grant,
		.approved_by = log->approved_by,
		.trace_id = log->trace_id,
		.span_id = log->span_id,
		.detail = log->detail,
		.policy = slice_of(caller->tenants->snapshot->policy->digest),
		.origin = target->origin.host.length ? &target->origin : NULL,
		.method = target->method,
		.path = log->masked_path.length ? log->masked_path : target->path,
		.flags = facts->flags,
	};

	audit_set_subject(&call, caller->tenant ? caller->tenant->sandbox : NULL);
	if (facts->plan && facts->plan->misdirected)
		call.flags |= AUDIT_PLACEHOLDER_MISDIRECTED;
	if (facts->plan) {
		call.secrets = facts->plan->names;
		call.secret_count = facts->plan->count;
	}
	return call;
}

bool call_log_begin(struct call_log *log, const struct call_log_facts *facts,
                    void (*resume)(struct audit_queue_waiter *waiter, bool written))
{
	struct audit_call call = describe(log, facts, REASON_NONE);

	log->waiter.resume = resume;
	log->open = audit_queue_begin(log->caller.tenants->audit_queue, &call, &log->waiter);
	log->id = call.id;
	return log->open;
}

static const struct audit_outcome *conclude(struct call_log *log, bool complete)
{
	log->outcome.complete = complete;
	log->outcome.microseconds = clock_steady_microseconds() - log->started;
	return &log->outcome;
}

void call_log_end(struct call_log *log, bool complete)
{
	if (log->open)
		audit_queue_end(log->caller.tenants->audit_queue, &log->id, conclude(log, complete),
		                &log->waiter);
	log->open = false;
}

static const char *skipped_service(const struct tenant *tenant, const struct target *target,
                                   enum reason reason)
{
	if (reason != REASON_NOT_ALLOWED || !tenant || !tenant->sandbox)
		return NULL;
	return providers_skipped_by_rule(tenant->sandbox->policy, tenant->sandbox, target);
}

/* keymoat.internal shows a sandbox its latest refusals. */
static void remember_refusal(struct tenant *tenant, const struct target *target,
                             enum audit_kind kind, enum reason reason)
{
	char storage[RECENT_TEXT_MAX];
	struct buffer rule = buffer_fixed(storage, sizeof storage);
	const struct target tunnel = {.origin = target->origin};
	const struct target *subject = kind == AUDIT_TUNNEL ? &tunnel : target;

	if (target->origin.host.length && !skipped_service(tenant, subject, reason))
		target_format_rule(&rule, subject);
	recent_add(budget_recent_refusals(tenant->budget), reason,
	           rule.overflowed ? SLICE("") : buffer_slice(&rule), host_slice(&target->origin.host));
}

void call_log_fail(struct call_log *log, const struct call_log_facts *facts, enum reason reason)
{
	const struct caller *caller = &log->caller;

	if (caller->tenant && reason_info(reason)->denies &&
	    !(reason == REASON_DENIED && facts->rule &&
	      sandbox_has_quiet_rule(caller->tenant->sandbox, slice_of(facts->rule->text))))
		remember_refusal(caller->tenant, facts->target, facts->kind, reason);
	if (log->open) {
		log->outcome.reason = reason;
		call_log_end(log, reason_info(reason)->denies && log->outcome.unsent);
		return;
	}
	struct audit_call call = describe(log, facts, reason);
	audit_queue_whole(caller->tenants->audit_queue,
	                  caller->tenant ? &caller->tenant->refusals : NULL, &call,
	                  conclude(log, true));
	log->id = call.id;
}

/* No rule helps a call that is held for its operation, which is then in the record's detail. */
static bool may_ask(const struct call_log *log, enum reason reason)
{
	const struct tenant *tenant = log->caller.tenant;
	struct target asking = {
		.origin = {.scheme = SCHEME_HTTP, .port = scheme_default_port(SCHEME_HTTP)},
		.method = SLICE("POST"),
		.path = SLICE("/requests")};

	return (reason == REASON_NOT_ALLOWED ||
	        (reason == REASON_NOT_APPROVED && !log->detail.length)) &&
	       tenant && tenant->sandbox && host_parse(SLICE(INTERNAL_HOST), &asking.origin.host) &&
	       policy_decide(tenant->sandbox, &asking).is_internal;
}

struct refusal_answer call_log_refuse(struct call_log *log, const struct call_log_facts *facts,
                                      const struct failure *failure, struct arena *arena)
{
	const struct tenant *tenant = log->caller.tenant;

	log->outcome.status = failure_status(failure);
	call_log_fail(log, facts, failure->reason);

	/* A tunnel's method, CONNECT, is left out: it is no part of a rule that would allow it. */
	struct target subject = {.origin = facts->target->origin};
	struct refusal refusal = {
		.failure = *failure,
		.sandbox = tenant ? tenant->name : NULL,
		.target = facts->kind == AUDIT_TUNNEL ? &subject : facts->target,
		.deny_rule = failure->reason == REASON_DENIED && facts->rule ? facts->rule->text : NULL,
		.id = log->id.text,
		.may_ask = may_ask(log, failure->reason),
		.of_connect = facts->kind == AUDIT_TUNNEL,
	};
	if (subject.origin.host.length == 0)
		refusal.target = NULL;
	else
		refusal.skipped_service = skipped_service(tenant, refusal.target, failure->reason);
	return refusal_compose(&refusal, arena);
}
