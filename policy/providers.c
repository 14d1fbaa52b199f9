#include "policy/providers.h"

/* Any other method counts on every path, since a provider may add a route at any time. */
static bool carries_no_prompt(const struct target *target)
{
	static const char methods[] = "GET HEAD DELETE OPTIONS";

	return !scheme_is_tunnel(target->origin.scheme) && target->method.length &&
	       slice_is_listed(target->method, methods) &&
	       (target->override.length == 0 || slice_is_listed(target->override, methods));
}

static bool has_prompts_at(const struct binding_set *set, const struct origin *origin)
{
	const struct rule host = {.reach = RULE_EXACT, .host = host_slice(&origin->host)};

	for (const struct binding *binding = set->bindings; binding < set->bindings + set->count;
	     binding++)
		if (binding->kind == INTENT_PROVIDER && rule_covers_hosts(binding->pattern, &host) &&
		    rule_covers_service(binding->pattern, origin->scheme, origin->port))
			return true;
	return false;
}

/* Whether the sandbox has lifted the service's check, or the check applies whatever the rules. */
static bool rule_skips_nothing(const struct sandbox *sandbox, const struct service_spec *service,
                               const struct target *target)
{
	for (size_t i = 0; i < sandbox->use_count; i++)
		if (sandbox->uses[i]->service == service && sandbox->uses[i]->writes)
			return true;
	if (target->method.length == 0 || scheme_is_tunnel(target->origin.scheme))
		return false;

	struct bound bound = bindings_find(sandbox->bindings, target);
	return bound.count && bound.bindings[0]->kind == INTENT_PROVIDER;
}

const char *providers_skipped_by_rule(const struct policy *policy, const struct sandbox *sandbox,
                                      const struct target *target)
{
	if (carries_no_prompt(target))
		return NULL;
	for (size_t i = 0; i < policy->providers.count; i++) {
		const struct binding_set *set = policy->providers.sets[i];
		const struct service_spec *service = set->bindings->service;
		const struct sandbox *level = sandbox;

		if (!has_prompts_at(set, &target->origin))
			continue;
		while (level && rule_skips_nothing(level, service, target))
			level = level->parent;
		if (level || !sandbox)
			return service->name;
	}
	return NULL;
}
