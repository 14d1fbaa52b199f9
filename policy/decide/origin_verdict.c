/* Judges an origin or a host before any request is seen. decide.h declares the functions. */
#include "policy/decide/decide.h"
#include "policy/decide/grant.h"

bool port_is_raw(uint16_t port)
{
	/* SSH, mail, MySQL, PostgreSQL, AMQP, Redis, git and MongoDB. */
	static const uint16_t not_http[] = {22, 25, 587, 3306, 5432, 5672, 6379, 9418, 27017};

	for (size_t i = 0; i < COUNT_OF(not_http); i++)
		if (port == not_http[i])
			return true;
	return false;
}

/* A used-up grant counts, because the calls that used it may still be running inside a CONNECT. */
static bool is_allowed_some(const struct sandbox *sandbox, const struct origin *origin)
{
	if (rule_sets_touch(sandbox->allow, origin))
		return true;
	for (const struct grant *grant = sandbox_grants(sandbox); grant; grant = grant->next)
		if (rule_sets_touch(grant_rules(grant), origin))
			return true;
	return false;
}

static bool names_scheme(const struct rule *rule, const void *context)
{
	const struct origin *origin = context;

	return !rule->any_scheme && rule->scheme == origin->scheme &&
	       rule_covers_scheme_and_port(rule, origin->scheme, origin->port);
}

static bool names_tunnel(const struct sandbox *sandbox, const struct origin *origin)
{
	if (rule_sets_touch(sandbox->allow, origin) ||
	    rule_sets_any_on_host(sandbox->ask, &origin->host, names_scheme, origin))
		return true;
	for (const struct grant *grant = sandbox_grants(sandbox); grant; grant = grant->next)
		if (!grant_is_spent(grant) && rule_sets_touch(grant_rules(grant), origin))
			return true;
	return false;
}

/*
 * Whether a rule asks for a tunnel, or the port is not for HTTP. A mode, or an ask rule for every
 * scheme, must not turn traffic that keymoat could inspect into a tunnel.
 */
static bool is_meant_as_tunnel(const struct sandbox *sandbox, const struct origin *origin)
{
	struct origin https = *origin, http = *origin;
	bool is_raw = origin->scheme == SCHEME_TCP && port_is_raw(origin->port);

	https.scheme = SCHEME_HTTPS;
	http.scheme = SCHEME_HTTP;
	for (; sandbox; sandbox = sandbox->parent) {
		if (names_tunnel(sandbox, origin))
			return true;
		is_raw = is_raw && !is_allowed_some(sandbox, &https) && !is_allowed_some(sandbox, &http);
	}
	return is_raw;
}

static bool may_open_tunnel(const struct sandbox *sandbox, const struct origin *origin)
{
	return is_meant_as_tunnel(sandbox, origin) &&
	       policy_decide(sandbox, &(struct target){.origin = *origin}).reason != REASON_NOT_ALLOWED;
}

struct origin_verdict policy_decide_origin(const struct sandbox *sandbox,
                                           const struct origin *origin)
{
	bool is_tunnel = scheme_is_tunnel(origin->scheme), is_open = true;

	for (const struct sandbox *level = sandbox; level; level = level->parent) {
		const struct rule *denial = rule_sets_cover(level->deny, origin);
		if (denial)
			return (struct origin_verdict){REASON_DENIED, denial};
		is_open =
			is_open && (is_tunnel || level->mode != MODE_ENFORCE ||
		                is_allowed_some(level, origin) || rule_sets_touch(level->ask, origin));
	}
	if (host_is_internal(&origin->host))
		is_open = !is_tunnel;
	if (!is_open || (is_tunnel && !may_open_tunnel(sandbox, origin)))
		return (struct origin_verdict){REASON_NOT_ALLOWED, NULL};
	return (struct origin_verdict){REASON_NONE, NULL};
}

struct sandbox_host {
	const struct sandbox *sandbox;
	const struct host *host;
};

static bool is_not_denied(const struct rule *rule, const void *context)
{
	const struct sandbox_host *asked = context;
	struct origin origin = {rule->scheme, *asked->host,
	                        rule->port ? rule->port : scheme_default_port(rule->scheme)};

	return !rule_sets_cover(asked->sandbox->deny, &origin);
}

static bool denies_host(const struct rule *denial, const void *context)
{
	const struct sandbox_host *asked = context;
	/* Only a rule for every scheme and port covers an origin that has no port. */
	const struct rule *whole =
		rule_sets_cover(asked->sandbox->deny, &(struct origin){denial->scheme, *asked->host, 0});

	return denial->any_scheme && denial->port == 0 && whole && whole->any_scheme;
}

static bool reaches_host(const struct sandbox *sandbox, const struct host *host)
{
	const struct sandbox_host asked = {sandbox, host};

	if (rule_sets_any_on_host(sandbox->allow, host, is_not_denied, &asked) ||
	    rule_sets_any_on_host(sandbox->ask, host, is_not_denied, &asked))
		return true;
	for (const struct grant *grant = sandbox_grants(sandbox); grant; grant = grant->next)
		if (rule_sets_any_on_host(grant_rules(grant), host, is_not_denied, &asked))
			return true;
	return (sandbox->mode != MODE_ENFORCE || host_is_internal(host)) &&
	       !rule_sets_any_on_host(sandbox->deny, host, denies_host, &asked);
}

bool policy_reaches_host(const struct sandbox *sandbox, const struct host *host)
{
	for (; sandbox; sandbox = sandbox->parent)
		if (!reaches_host(sandbox, host))
			return false;
	return true;
}
