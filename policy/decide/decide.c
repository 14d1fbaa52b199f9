#include "policy/decide/decide.h"

#include "policy/decide/grant.h"
#include "policy/net/method.h"
#include "policy/net/path.h"

static struct rule_sets destinations(const struct secret_spec *secret)
{
	return (struct rule_sets){&secret->to, 1};
}

static bool is_well_formed(const struct target *target)
{
	struct slice path = target->path;

	return slice_is_token(target->method) &&
	       (target->override.length == 0 || slice_is_token(target->override)) &&
	       (path.length == 0 || path.data[0] == '/' || slice_equal(path, SLICE("*")));
}

static struct rule_query query_for(const struct target *target)
{
	return (struct rule_query){
		.origin = &target->origin,
		.method = target->method,
		.path = target->path,
		.is_ambiguous = path_is_ambiguous(target->path),
	};
}

/* Web frameworks that honour a method override accept it in any letter case. */
static const struct rule *match_override(struct rule_sets sets, struct rule_query query,
                                         struct slice override)
{
	query.method = override;
	query.any_case = true;
	return rule_sets_match(sets, &query);
}

static const struct rule *match_both(struct rule_sets sets, struct rule_query query,
                                     struct slice override)
{
	const struct rule *rule = rule_sets_match(sets, &query);

	return rule && override.length ? match_override(sets, query, override) : rule;
}

static const struct rule *match_either(struct rule_sets sets, struct rule_query query,
                                       struct slice override)
{
	query.any_case = true;

	const struct rule *rule = rule_sets_match(sets, &query);
	return !rule && override.length ? match_override(sets, query, override) : rule;
}

/*
 * Matches deny or ask rules. A WebSocket handshake also matches as a GET, because it is one on the
 * wire and an origin may answer it as one.
 */
static const struct rule *match_stopping(struct rule_sets sets, const struct target *target,
                                         struct rule_query query)
{
	if (sets.count == 0)
		return NULL;
	/* A tunnel could carry any request, so a rule that stops any request stops the tunnel. */
	if (scheme_is_tunnel(target->origin.scheme))
		return rule_sets_touch(sets, &target->origin);

	const struct rule *rule = match_either(sets, query, target->override);
	if (!rule && slice_equal(target->method, SLICE(METHOD_WEBSOCKET)))
		rule = match_override(sets, query, SLICE("GET"));
	return rule;
}

static const struct rule *match_allowing(struct rule_sets sets, const struct target *target,
                                         struct rule_query query)
{
	return scheme_is_tunnel(target->origin.scheme) ? rule_sets_cover(sets, &target->origin)
	                                               : match_both(sets, query, target->override);
}

static bool has_path_rule(const struct sandbox *sandbox, const struct host *host)
{
	for (size_t i = 0; i < sandbox->secret_count; i++)
		if (rule_sets_have_path(destinations(sandbox->secrets[i]), host))
			return true;
	for (const struct grant *grant = sandbox_grants(sandbox); grant; grant = grant->next)
		if (rule_sets_have_path(grant_rules(grant), host))
			return true;
	return rule_sets_have_path(sandbox->allow, host) || rule_sets_have_path(sandbox->ask, host) ||
	       rule_sets_have_path(sandbox->deny, host);
}

static const struct rule *find_hidden(struct rule_sets sets, const struct origin *tunnel)
{
	const struct rule rule = {
		.scheme = tunnel->scheme,
		.port = tunnel->port,
		.host = host_slice(&tunnel->host),
		.is_address = host_is_address(&tunnel->host),
	};
	const struct rule *hidden = NULL;

	for (size_t i = 0; !hidden && i < sets.count; i++)
		hidden = rule_set_find_covering(sets.sets[i], &rule, rule_is_hidden_by);
	return hidden;
}

const struct rule *policy_hidden_by(const struct sandbox *sandbox, const struct origin *tunnel)
{
	const struct rule_sets lists[] = {sandbox->deny, sandbox->ask, sandbox->allow};
	const struct rule *hidden = NULL;

	for (size_t i = 0; !hidden && i < sandbox->secret_count; i++)
		hidden = find_hidden(destinations(sandbox->secrets[i]), tunnel);
	for (size_t i = 0; !hidden && i < COUNT_OF(lists); i++)
		hidden = find_hidden(lists[i], tunnel);
	for (size_t i = 0; !hidden && i < sandbox->bindings.count; i++) {
		const struct binding_set *set = sandbox->bindings.sets[i];
		const struct rule_set *const sets[] = {set->repos, set->endpoints};
		hidden = find_hidden((struct rule_sets){sets, COUNT_OF(sets)}, tunnel);
	}
	return hidden;
}

static bool would_hide(const struct sandbox *sandbox, const struct target *target)
{
	return scheme_is_tunnel(target->origin.scheme) && policy_hidden_by(sandbox, &target->origin);
}

/* The verdict of one sandbox alone, without its ancestors. */
struct sandbox_verdict {
	enum reason reason; /* REASON_NOT_APPROVED if the call needs approval */
	const struct rule *rule;
	const struct grant *grant;
	bool learned;
	const struct binding *binding;
	const struct intent_act *act;
	const char *allowed;
};

static const struct grant *find_grant(const struct sandbox *sandbox, const struct target *target,
                                      struct rule_query query,
                                      const struct grant *const *kept_grant)
{
	for (const struct grant *grant = sandbox_grants(sandbox); grant; grant = grant->next)
		if ((kept_grant ? grant == *kept_grant : !grant_is_spent(grant)) &&
		    match_allowing(grant_rules(grant), target, query))
			return would_hide(sandbox, target) ? NULL : grant;
	return NULL;
}

static struct sandbox_verdict sandbox_verdict_by_mode(const struct sandbox *sandbox,
                                                      const struct target *target)
{
	const struct host *host = &target->origin.host;

	if (sandbox->mode == MODE_ENFORCE || would_hide(sandbox, target))
		return (struct sandbox_verdict){.reason = REASON_NOT_ALLOWED};
	if (sandbox->mode == MODE_LEARN)
		return (struct sandbox_verdict){.reason = REASON_NONE, .learned = true};
	/* A private address would not be dialled even after an approval, so nobody is asked. */
	if (host_is_address(host) && !address_is_public(&host->address))
		return (struct sandbox_verdict){.reason = REASON_PRIVATE_ADDRESS};
	return (struct sandbox_verdict){.reason = REASON_NOT_APPROVED};
}

/* `entry` is the rule of an inspector entry that allows exactly this route, or NULL. */
static struct sandbox_verdict sandbox_verdict_on_route(const struct sandbox *sandbox,
                                                       const struct target *target,
                                                       struct rule_query query,
                                                       const struct grant *const *kept_grant,
                                                       const struct rule *entry)
{
	const struct rule *rule = match_stopping(sandbox->deny, target, query);

	if (rule)
		return (struct sandbox_verdict){.reason = REASON_DENIED, .rule = rule};
	if (query.is_ambiguous && has_path_rule(sandbox, &target->origin.host))
		return (struct sandbox_verdict){.reason = REASON_AMBIGUOUS_PATH};

	const struct grant *grant = find_grant(sandbox, target, query, kept_grant);
	if (grant)
		return (struct sandbox_verdict){
			.reason = REASON_NONE, .rule = grant->rules->rules, .grant = grant};
	rule = match_stopping(sandbox->ask, target, query);
	if (rule && would_hide(sandbox, target))
		return (struct sandbox_verdict){.reason = REASON_NOT_ALLOWED};
	if (rule)
		return (struct sandbox_verdict){.reason = REASON_NOT_APPROVED, .rule = rule};
	rule = entry ? entry : match_allowing(sandbox->allow, target, query);
	return rule ? (struct sandbox_verdict){.reason = REASON_NONE, .rule = rule}
	            : sandbox_verdict_by_mode(sandbox, target);
}

/* An inspector entry only restricts a call. Neither a grant nor a mode overrides it. */
static struct sandbox_verdict sandbox_verdict_of(const struct sandbox *sandbox,
                                                 const struct target *target,
                                                 struct rule_query query,
                                                 const struct grant *const *kept_grant)
{
	if (sandbox->bindings.count == 0)
		return sandbox_verdict_on_route(sandbox, target, query, kept_grant, NULL);

	struct bound bound = bindings_find(sandbox->bindings, target);
	struct sandbox_verdict own =
		sandbox_verdict_on_route(sandbox, target, query, kept_grant, bound.allowing);
	if (bound.count == 0 || own.reason == REASON_DENIED)
		return own;
	if (bound.reason != REASON_NONE)
		return (struct sandbox_verdict){.reason = bound.reason, .rule = bound.bindings[0]->rule};
	if (own.reason != REASON_NONE && own.reason != REASON_NOT_APPROVED)
		return own;
	own.binding = bound.bindings[0];
	if (!target->intent)
		return own;

	struct weighing weighing = bindings_weigh(&bound, target->intent);
	if (weighing.ruling == RULING_ALLOW)
		return own;
	own.rule = weighing.binding->rule;
	own.act = weighing.act;
	own.allowed = weighing.allowed;
	if (weighing.ruling == RULING_REFUSE)
		own.reason = own.act && act_is_of_value(own.act) ? REASON_VALUE_NOT_ALLOWED
		                                                 : weighing.binding->spec->reason;
	else /* Nobody is asked to approve more than can be shown. */
		own.reason = intent_fits_detail(target->intent) ? REASON_NOT_APPROVED : REASON_TOO_LARGE;
	return own;
}

bool policy_permits_act(const struct sandbox *sandbox, const struct target *target,
                        const struct intent_act *act)
{
	for (; sandbox; sandbox = sandbox->parent) {
		struct bound bound = bindings_find(sandbox->bindings, target);
		for (size_t i = 0; i < bound.count; i++)
			if (binding_weigh_act(bound.bindings[i], act) == RULING_REFUSE)
				return false;
	}
	return true;
}

bool policy_weigh_step(const struct sandbox *sandbox, const struct target *target,
                       struct intent *intent)
{
	size_t done = INTENT_ACTS_FEW + intent->weighed.count;

	if (done >= intent->count)
		return false;

	size_t count = size_min(intent->count - done, INTENT_ACTS_FEW);
	for (; sandbox; sandbox = sandbox->parent) {
		struct bound bound = bindings_find(sandbox->bindings, target);
		bindings_weigh_ahead(&bound, intent, count);
	}
	intent->weighed.count += count;
	return done + count < intent->count;
}

static struct verdict refuse(enum reason reason, const struct rule *rule)
{
	return (struct verdict){.reason = reason, .rule = rule};
}

/*
 * The sandbox and each of its ancestors must allow the call. If they do not, a deny rule is
 * reported first, then any other refusal, and then the need for approval.
 */
static struct verdict decide_with_ancestors(const struct sandbox *sandbox,
                                            const struct target *target, struct rule_query query,
                                            struct prior_decisions prior)
{
	struct verdict verdict = {{sandbox, target, NULL, true}, .reason = REASON_NONE};
	struct sandbox_verdict refusal = {.reason = REASON_NONE}, asking = refusal;
	size_t level = 0;

	for (; sandbox && level <= POLICY_ANCESTORS_MAX; sandbox = sandbox->parent, level++) {
		struct sandbox_verdict own = sandbox_verdict_of(
			sandbox, target, query, prior.used_grants ? &prior.used_grants->grants[level] : NULL);
		if (own.reason == REASON_DENIED)
			return refuse(own.reason, own.rule);
		if (own.reason == REASON_NOT_APPROVED && asking.reason == REASON_NONE)
			asking = own;
		else if (own.reason != REASON_NOT_APPROVED && refusal.reason == REASON_NONE)
			refusal = own;
		verdict.rule = level ? verdict.rule : own.rule;
		/* An entry goes before a content rule, because its inspector words the refusals. */
		if (own.binding && (!verdict.binding || verdict.binding->spec->covers))
			verdict.binding = own.binding;
		verdict.learned |= own.learned;
		verdict.used_grants.grants[level] = own.grant;
		verdict.used_grants.count += own.grant != NULL;
		verdict.permit.rule = rule_narrower(verdict.permit.rule, own.rule);
		verdict.permit.is_named &= own.rule && own.rule->reach == RULE_EXACT;
	}
	if (sandbox)
		return refuse(REASON_NOT_ALLOWED, NULL);
	if (refusal.reason != REASON_NONE)
		return (struct verdict){.reason = refusal.reason,
		                        .rule = refusal.rule,
		                        .act = refusal.act,
		                        .allowed = refusal.allowed};
	if (asking.reason != REASON_NONE && !prior.approved)
		return (struct verdict){.reason = asking.reason,
		                        .rule = asking.rule,
		                        .asks = true,
		                        .binding = verdict.binding,
		                        .act = asking.act,
		                        .allowed = asking.allowed};
	return verdict;
}

static bool is_same_verdict(const struct verdict *a, const struct verdict *b)
{
	return a->reason == b->reason && a->asks == b->asks && a->learned == b->learned &&
	       a->permit.is_named == b->permit.is_named &&
	       memcmp(a->used_grants.grants, b->used_grants.grants, sizeof a->used_grants.grants) == 0;
}

static bool is_within(const struct secret_spec *secret, const struct target *target,
                      struct rule_query query)
{
	return match_both(destinations(secret), query, target->override) != NULL;
}

static bool has_same_secrets(const struct sandbox *sandbox, const struct target *target,
                             struct rule_query a, struct rule_query b)
{
	for (size_t i = 0; i < sandbox->secret_count; i++)
		if (is_within(sandbox->secrets[i], target, a) != is_within(sandbox->secrets[i], target, b))
			return false;
	return true;
}

/*
 * Judges a path such as /pool//a.rpm. Returns true if the call is allowed or held, and every path
 * that an origin could normalize it to gets the same verdict and the same secrets.
 */
static bool variants_agree(const struct sandbox *sandbox, const struct target *target,
                           struct prior_decisions prior, struct verdict *verdict)
{
	SCOPED(path_variants_release) struct path_variants variants = {.path = target->path};
	struct rule_query sent = query_for(target);

	sent.is_ambiguous = false;
	*verdict = decide_with_ancestors(sandbox, target, sent, prior);
	for (struct rule_query query = sent; path_next_variant(&variants, &query.path);) {
		struct verdict other = decide_with_ancestors(sandbox, target, query, prior);
		if (!is_same_verdict(verdict, &other) || !has_same_secrets(sandbox, target, sent, query))
			return false;
	}
	return verdict_allows(verdict) || verdict->asks;
}

/* No rule, grant or mode reaches a tool: only `tools` does, which also makes its entry. */
static bool is_unchosen_tool(const struct sandbox *sandbox, const struct origin *origin)
{
	struct slice name = tool_name_of_host(&origin->host);

	return name.length &&
	       (origin->scheme != SCHEME_HTTP || origin->port != scheme_default_port(SCHEME_HTTP) ||
	        !tool_find(sandbox->tools, name));
}

struct verdict policy_decide_again(const struct sandbox *sandbox, const struct target *target,
                                   struct prior_decisions prior)
{
	bool is_request = !scheme_is_tunnel(target->origin.scheme);

	if (target->origin.host.length == 0 || target->origin.port == 0 ||
	    (is_request && !is_well_formed(target)))
		return refuse(REASON_MALFORMED, NULL);
	if (is_request && (method_echoes(target->method) || method_echoes(target->override)))
		return refuse(REASON_DENIED, NULL);
	if (is_unchosen_tool(sandbox, &target->origin))
		return refuse(REASON_DENIED, NULL);

	struct rule_query query = query_for(target);
	struct verdict verdict;
	if (!query.is_ambiguous || !path_has_variants(target->path) ||
	    !variants_agree(sandbox, target, prior, &verdict))
		verdict = decide_with_ancestors(sandbox, target, query, prior);
	if (!host_is_internal(&target->origin.host) || verdict.reason == REASON_DENIED)
		return verdict;
	return (struct verdict){.reason = REASON_NOT_ALLOWED, .is_internal = is_request};
}

struct verdict policy_decide(const struct sandbox *sandbox, const struct target *target)
{
	return policy_decide_again(sandbox, target, (struct prior_decisions){0});
}

size_t permit_chosen_bytes(const struct permit *permit)
{
	if (!permit->rule || permit->rule->reach != RULE_BELOW)
		return 0;
	return permit->target->origin.host.length - permit->rule->host.length - 1;
}

enum secret_scope policy_secret_scope(const struct secret_spec *secret, const struct target *target)
{
	if (!rule_sets_touch(destinations(secret), &target->origin))
		return SCOPE_ELSEWHERE;
	if (!is_well_formed(target) || method_echoes(target->method) || method_echoes(target->override))
		return SCOPE_ORIGIN;

	struct rule_query query = query_for(target);
	if (!query.is_ambiguous || !path_has_variants(target->path))
		return is_within(secret, target, query) ? SCOPE_WITHIN : SCOPE_ORIGIN;

	SCOPED(path_variants_release) struct path_variants variants = {.path = target->path};
	for (query.is_ambiguous = false; path_next_variant(&variants, &query.path);)
		if (!is_within(secret, target, query))
			return SCOPE_ORIGIN;
	return SCOPE_WITHIN;
}

bool policy_secret_names_host(const struct secret_spec *secret, const struct host *host)
{
	return rule_set_names_host(secret->to, host);
}
