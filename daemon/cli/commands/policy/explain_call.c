#include "daemon/cli/commands/policy/explain_call.h"

#include "daemon/cli/commands/policy/explain_body.h"
#include "daemon/cli/commands/policy/explain_leaks.h"
#include "daemon/wire/http/method_override.h"
#include "policy/decide/address_guard.h"
#include "policy/decide/package_verdict.h"

/* A person typed this URL: it may lack a scheme, and may spell its host as a rule would. */
static bool parse_url(struct slice url, struct target *target, struct error *error)
{
	struct origin *origin = &target->origin;
	struct slice rest, host;
	enum rule_reach reach;

	slice_cut(&url, '#', &rest);
	slice_cut(&rest, '?', &url);

	size_t length = slice_find(url, SLICE("://"));
	if (length < slice_find(url, SLICE("/"))) {
		if (!scheme_parse(slice_head(url, length), &origin->scheme))
			return scheme_fail_unknown(error);
		url = slice_skip(url, length + strlen("://"));
	}
	length = slice_find(url, SLICE("/"));
	target->path = length < url.length ? slice_skip(url, length) : SLICE("/");
	url = slice_head(url, length);
	if (slice_has(url, '@'))
		return error_set(error, "leave out the user name and password");
	if (!authority_split(url, &host, &origin->port))
		return error_set(error, "the port is not a number from 1 to 65535");
	if (!pattern_parse(host, &reach, &origin->host, error))
		return false;
	if (reach != RULE_EXACT)
		return error_set(error, "name one host, not a wildcard");
	origin->port = origin->port ? origin->port : scheme_default_port(origin->scheme);
	return origin->port || error_set(error, "%s:// needs a port", scheme_name(origin->scheme));
}

static struct slice query_of(struct slice url)
{
	url = slice_head(url, slice_find(url, SLICE("#")));
	return slice_skip(url, slice_find(url, SLICE("?")));
}

static struct slice in_upper_case(struct slice text, struct arena *arena)
{
	char *copy = ARENA_NEW(arena, char, text.length + 1);

	for (size_t i = 0; i < text.length; i++)
		copy[i] = ascii_upper(text.data[i]);
	return slice_make(copy, text.length);
}

bool explain_parse(struct explained_call *call, struct slice method, struct slice url,
                   struct arena *arena, struct error *error)
{
	const struct message request = {.query = query_of(url), .fields = call->fields};
	struct target *target = &call->target;
	struct failure failure;

	call->query = request.query;
	if (!parse_url(url, target, error))
		return error_prefix(error, "bad URL");
	if (scheme_is_tunnel(target->origin.scheme)) {
		bool is_bare = !method.length && slice_equal(target->path, SLICE("/"));
		target->path = SLICE("");
		return is_bare || scheme_fail_tunnel(error, "", " shows no method or path");
	}
	if (!method_override_read(&request, &target->override, &failure))
		return error_set(error, "bad URL: %s", failure.cause);
	target->method =
		method.length ? in_upper_case(method, arena) : slice_of(call->body.length ? "POST" : "GET");
	return slice_is_token(target->method) ||
	       error_set(error, "\"%s\" is not a method", target->method.data);
}

/* A client reaches an HTTPS URL by CONNECT, and there a tcp:// or tls:// rule takes precedence. */
static void prefer_tunnel(const struct sandbox *sandbox, struct target *target)
{
	static const enum scheme tunnels[] = {SCHEME_TCP, SCHEME_TLS};

	for (size_t i = 0; target->origin.scheme == SCHEME_HTTPS && i < COUNT_OF(tunnels); i++) {
		struct target tunnel = {.origin = {tunnels[i], target->origin.host, target->origin.port}};
		if (policy_decide_origin(sandbox, &tunnel.origin).reason == REASON_NONE)
			*target = tunnel;
	}
}

/* Whether the host's addresses are known without DNS, and the policy refuses all of them. */
static bool is_known_private(const struct permit *permit)
{
	static const struct endpoint loopback[] = {{.address = {ADDRESS_V4, {127, 0, 0, 1}}},
	                                           {.address = {ADDRESS_V6, {[15] = 1}}}};
	const struct origin *origin = &permit->target->origin;
	const struct fixed_host *fixed = policy_fixed_host(permit->sandbox->policy, &origin->host);
	const struct endpoint literal = {.address = origin->host.address};
	struct fixed_host known = {0};

	if (fixed)
		known = *fixed;
	else if (host_is_address(&origin->host))
		known = (struct fixed_host){&literal, 1};
	else if (slice_equal(host_slice(&origin->host), SLICE("localhost")))
		known = (struct fixed_host){loopback, COUNT_OF(loopback)};

	for (size_t i = 0; i < known.count; i++) {
		struct endpoint endpoint = known.endpoints[i];
		endpoint.port = endpoint.port ? endpoint.port : origin->port;
		if (policy_may_dial(permit, &endpoint, false))
			return false;
	}
	return known.count > 0;
}

/* A version of unknown age is not refused here, since a real call would look its age up. */
static void judge_package(const struct sandbox *sandbox, const struct target *target,
                          struct arena *arena, struct verdict *verdict, const char **cause)
{
	struct package_route route = package_route_of(sandbox, target, arena);
	struct package_verdict package = package_judge_route(sandbox, &route, INT64_MAX);

	if (package.ruling == PACKAGE_ALLOWED || (!verdict_allows(verdict) && !verdict->asks))
		return;
	*verdict = (struct verdict){.reason = REASON_PACKAGE_NOT_ALLOWED};
	*cause = package_explain(package, &route.package, 0, arena);
}

/* Applies one item of `require`, except to values that a body or a header could still supply. */
static void weigh_query(const struct binding *binding, const struct intent *intent,
                        struct verdict *verdict)
{
	for (size_t i = 0; i < binding->values.count && (verdict_allows(verdict) || verdict->asks);
	     i++) {
		const struct value_rule *rule = &binding->values.items[i];
		const struct intent_act *act;
		enum ruling ruling = value_rule_weigh(rule, binding->values.otherwise, intent, &act);

		if (act && (rule->source == VALUE_IN_QUERY || act->kind == &act_value_unclear))
			*verdict = (struct verdict){.reason = binding->spec->reason,
			                            .asks = ruling == RULING_ASK,
			                            .rule = binding->rule,
			                            .binding = binding,
			                            .act = act,
			                            .allowed = rule->allowed};
	}
}

/* Judges a call whose body and headers are not known. */
static struct verdict judge_url(const struct sandbox *sandbox, const struct explained_call *call,
                                struct arena *arena)
{
	struct verdict verdict = policy_decide(sandbox, &call->target);
	const struct bound bound = bindings_find(sandbox->bindings, &call->target);
	struct target inspected = call->target;
	const char *cause;

	explain_inspect(sandbox, &inspected, call->query, call->fields, SLICE(""), arena, &cause);

	const struct intent *intent = intent_of_kind(inspected.intent, INTENT_REQUIRE);
	for (size_t i = 0; intent && i < bound.count; i++)
		if (bound.bindings[i]->kind == INTENT_REQUIRE)
			weigh_query(bound.bindings[i], intent, &verdict);
	return verdict;
}

static const char *find_not_judged(const struct sandbox *sandbox, const struct explained_call *call,
                                   const struct verdict *verdict, struct arena *arena)
{
	struct package_route route = package_route_of(sandbox, &call->target, arena);

	if (!verdict_allows(verdict) && !verdict->asks)
		return NULL;
	if (package_judge_route(sandbox, &route, PACKAGE_AGE_UNKNOWN).ruling == PACKAGE_NEEDS_AGE)
		return "the version's age, which only the registry knows";
	return verdict->binding && !call->is_whole
	           ? "what the request says; give --body, and any --header"
	           : NULL;
}

struct verdict explain_judge(const struct sandbox *sandbox, struct explained_call *call,
                             struct arena *arena, const char **cause)
{
	*cause = NULL;
	prefer_tunnel(sandbox, &call->target);

	struct verdict verdict = call->is_whole
	                             ? explain_inspect(sandbox, &call->target, call->query,
	                                               call->fields, call->body, arena, cause)
	                             : judge_url(sandbox, call, arena);
	judge_package(sandbox, &call->target, arena, &verdict, cause);
	const struct message request =
		explain_request(&call->target, call->query, call->fields, call->body, arena);
	call->leaks =
		explain_leaks(sandbox, &call->target, &request, call->body, arena, &verdict, cause);
	if (verdict_allows(&verdict) && is_known_private(&verdict.permit))
		return (struct verdict){.reason = REASON_PRIVATE_ADDRESS, .rule = verdict.rule};
	call->not_judged = find_not_judged(sandbox, call, &verdict, arena);
	return verdict;
}

bool explain_is_served(const struct verdict *verdict)
{
	return verdict_allows(verdict) || verdict->is_internal;
}

const char *explain_verdict_name(const struct verdict *verdict)
{
	if (explain_is_served(verdict))
		return "allow";
	return verdict->asks ? "ask" : "deny";
}
