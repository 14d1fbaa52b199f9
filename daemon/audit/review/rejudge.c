#include "daemon/audit/review/rejudge.h"

#include "daemon/audit/read/download.h"
#include "daemon/audit/review/facts.h"
#include "policy/decide/package_verdict.h"

static const struct judgement unknown = {.kind = JUDGED_UNKNOWN, .reason = REASON_NONE};

const char *judgement_name(enum judgement_kind kind)
{
	static const char *const names[] = {
		[JUDGED_ALLOW] = "allow", [JUDGED_ASK] = "ask", [JUDGED_DENY] = "deny"};

	return names[kind];
}

struct sandbox_names rejudge_sandboxes(const struct audit_entry *call)
{
	struct sandbox_names sandboxes = {{call->from.length ? call->from : call->sandbox}, 1};

	for (size_t i = 0; i < size_min(call->ancestors.count, POLICY_ANCESTORS_MAX); i++)
		sandboxes.names[sandboxes.count++] = call->ancestors.items[i];
	return sandboxes;
}

bool rejudge_target(const struct audit_entry *call, struct target *target)
{
	*target = (struct target){.origin.port = (uint16_t)call->port};
	if (facts_is_request(call)) {
		target->method = call->method;
		target->path = call->path;
	}
	return call->port > 0 && call->port <= UINT16_MAX &&
	       scheme_parse(call->scheme, &target->origin.scheme) &&
	       host_parse_bare(call->host, &target->origin.host);
}

bool rejudge_was_bound(const struct audit_entry *call)
{
	for (enum intent_kind kind = 0; kind < INTENT_KIND_COUNT; kind++)
		if (facts_has_reason(call, inspector_spec(kind)->reason))
			return true;
	return false;
}

bool rejudge_was_ruled_out(const struct audit_entry *call)
{
	return reason_info(facts_reason(call))->is_from_rules || rejudge_was_bound(call);
}

const struct secret_spec *rejudge_secret(const struct sandbox *sandbox, struct slice name)
{
	for (size_t i = 0; i < sandbox->secret_count; i++)
		if (slice_equal(name, slice_of(sandbox->secrets[i]->name)))
			return sandbox->secrets[i];
	return NULL;
}

static struct judgement decide(const struct sandbox *sandbox, const struct target *target)
{
	struct verdict verdict = policy_decide(sandbox, target);
	enum judgement_kind refusal = verdict.asks ? JUDGED_ASK : JUDGED_DENY;
	struct judgement judgement = {
		.kind = verdict_allows(&verdict) ? JUDGED_ALLOW : refusal,
		.reason = verdict.reason,
		.rule = verdict.rule,
		.learned = verdict.learned,
		.binding = verdict.binding,
	};

	if (verdict.act) {
		SCOPED(buffer_release) struct buffer words = buffer_growing(SIZE_MAX / 2);
		struct buffer kept = buffer_fixed(judgement.act, JUDGED_ACT_SHOWN);

		act_format(&words, verdict.act);
		buffer_add(&kept, slice_head(buffer_slice(&words), JUDGED_ACT_SHOWN));
	}
	return judgement;
}

/*
 * Returns the recorded intents, and an empty one for each other inspector that would let the call
 * pass whatever its body held. NULL if there is neither.
 */
static const struct intent *recall_intents(const struct sandbox *sandbox,
                                           const struct audit_entry *call,
                                           const struct target *target, struct arena *arena)
{
	struct bound bound = bindings_find(sandbox->bindings, target);
	struct intent *recorded = ARENA_NEW(arena, struct intent, 1);
	const struct intent *first =
		intent_read_detail(call->detail, arena, recorded) ? recorded : NULL;

	if (!first && rejudge_was_bound(call))
		return NULL;
	for (size_t i = 0; i < bound.count; i++) {
		const struct binding *binding = bound.bindings[i];
		if (intent_of_kind(first, binding->kind) || !binding->spec->passes_without_acts ||
		    !binding->spec->passes_without_acts(call->method, call->path))
			continue;
		struct intent *empty = ARENA_NEW(arena, struct intent, 1);
		*empty = (struct intent){.kind = binding->kind, .next = first};
		first = empty;
	}
	return first;
}

/* If no entry applied when the call was made, its body was not read and its record has no acts. */
static struct judgement decide_request(const struct sandbox *sandbox,
                                       const struct audit_entry *call, struct target target)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct judgement route = decide(sandbox, &target);

	if (!route.binding)
		return route;
	route.kind = JUDGED_UNKNOWN;
	target.intent = recall_intents(sandbox, call, &target, &arena);
	if (!target.intent)
		return route;

	struct judgement judgement = decide(sandbox, &target);
	/* A refusal that names no act means that the record lacks what an entry needs. */
	if (judgement.kind == JUDGED_DENY)
		return judgement.act[0] ? judgement : route;
	if (facts_omit_acts(call))
		judgement.kind = JUDGED_UNKNOWN;
	return judgement;
}

static struct judgement judgement_of(struct origin_verdict origin_verdict)
{
	return (struct judgement){.kind =
	                              origin_verdict.reason == REASON_NONE ? JUDGED_ALLOW : JUDGED_DENY,
	                          .reason = origin_verdict.reason,
	                          .rule = origin_verdict.rule};
}

static struct judgement judge_lookup(const struct sandbox *sandbox, const struct audit_entry *call)
{
	struct origin usual = {.scheme = SCHEME_HTTPS, .port = scheme_default_port(SCHEME_HTTPS)};

	if (!host_parse_bare(call->host, &usual.host))
		return unknown;
	if (policy_reaches_host(sandbox, &usual.host))
		return judgement_of((struct origin_verdict){REASON_NONE, NULL});

	const struct rule *denial = policy_decide_origin(sandbox, &usual).rule;
	return judgement_of(
		(struct origin_verdict){denial ? REASON_DENIED : REASON_NOT_ALLOWED, denial});
}

/* For a CONNECT, a tunnel rule takes precedence over the rules for the requests inside. */
static bool find_tunnel(const struct sandbox *sandbox, const struct origin *origin,
                        struct judgement *judgement)
{
	static const enum scheme tunnels[] = {SCHEME_TCP, SCHEME_TLS};

	for (size_t i = 0; origin->scheme != SCHEME_HTTP && i < COUNT_OF(tunnels); i++) {
		struct target tunnel = {.origin = {tunnels[i], origin->host, origin->port}};
		if (protocol_of(tunnels[i])->starts_with_tls &&
		    !protocol_of(origin->scheme)->starts_with_tls)
			continue;
		*judgement = decide(sandbox, &tunnel);
		if (judgement->kind == JUDGED_ALLOW && judgement->rule)
			return true;
	}
	return false;
}

static bool has_tunnels(const struct sandbox *sandbox)
{
	for (size_t i = 0; i < sandbox->allow.count; i++)
		if (sandbox->allow.sets[i]->has_tunnel)
			return true;
	return false;
}

/* Whether the sandbox used a secret outside its `to`. Injected secrets do not count. */
static bool misuses_secret(const struct sandbox *sandbox, const struct audit_entry *call,
                           const struct target *target)
{
	for (size_t i = 0; i < call->secrets.count; i++) {
		const struct secret_spec *secret = rejudge_secret(sandbox, call->secrets.items[i]);
		if (secret && !secret->inject && policy_secret_scope(secret, target) == SCOPE_ORIGIN)
			return true;
	}
	return false;
}

/* A version has the age that it had at the time of the call. */
static enum judgement_kind judge_package(const struct sandbox *sandbox,
                                         const struct audit_entry *call,
                                         const struct target *target)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct package_route route = package_route_of(sandbox, target, &arena);
	bool was_refused = facts_has_reason(call, REASON_PACKAGE_NOT_ALLOWED);
	struct audit_download download;
	int64_t age = audit_download_read(call, &download) ? package_age(download.published, call->wall)
	                                                   : PACKAGE_AGE_UNKNOWN;
	struct package_verdict verdict = package_judge_route(sandbox, &route, age);

	/* Metadata is also refused if it would list no version. */
	if (was_refused && route.kind == PACKAGE_ROUTE_METADATA)
		verdict = package_judge(sandbox, &route.package, PACKAGE_AGE_UNKNOWN);
	if (verdict.ruling == PACKAGE_NEEDS_AGE && !was_refused)
		return JUDGED_UNKNOWN;
	return verdict.ruling == PACKAGE_ALLOWED ? JUDGED_ALLOW : JUDGED_DENY;
}

struct judgement rejudge(const struct sandbox *sandbox, const struct audit_entry *call)
{
	struct target target;
	struct judgement judgement;

	if (facts_is_lookup(call))
		return judge_lookup(sandbox, call);
	if (!rejudge_target(call, &target))
		return unknown;
	if (has_tunnels(sandbox) && find_tunnel(sandbox, &target.origin, &judgement))
		return judgement;
	if (scheme_is_tunnel(target.origin.scheme))
		return decide(sandbox, &target);
	if (!facts_is_request(call))
		return judgement_of(policy_decide_origin(sandbox, &target.origin));
	if (facts_has_flag(call, "path_truncated") &&
	    (rule_sets_have_path(sandbox->allow, &target.origin.host) ||
	     rule_sets_have_path(sandbox->ask, &target.origin.host) ||
	     rule_sets_have_path(sandbox->deny, &target.origin.host))) {
		judgement = decide(sandbox, &target);
		judgement.kind = JUDGED_UNKNOWN;
		return judgement;
	}
	judgement = decide_request(sandbox, call, target);
	if (judgement.kind != JUDGED_DENY && misuses_secret(sandbox, call, &target))
		return (struct judgement){
			.kind = JUDGED_DENY, .reason = REASON_SECRET_OUT_OF_SCOPE, .rule = judgement.rule};

	enum judgement_kind package =
		sandbox->packages.count ? judge_package(sandbox, call, &target) : JUDGED_ALLOW;
	if (package == JUDGED_DENY && judgement.kind != JUDGED_DENY)
		return (struct judgement){.kind = JUDGED_DENY, .reason = REASON_PACKAGE_NOT_ALLOWED};
	judgement.kind = package > judgement.kind ? package : judgement.kind;
	return judgement;
}
