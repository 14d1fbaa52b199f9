#include "policy/inspect/providers.h"

/* Any other method may carry a prompt on any path, since a provider may add a route at any time. */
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

	if (!set)
		return false;
	for (const struct binding *binding = set->bindings; binding < set->bindings + set->count;
	     binding++)
		if (binding->kind == INTENT_PROVIDER && rule_covers_hosts(binding->pattern, &host) &&
		    rule_covers_scheme_and_port(binding->pattern, origin->scheme, origin->port))
			return true;
	return false;
}

/* Whether the sandbox has lifted the service's check, or the check applies whatever the rules. */
static bool rule_skips_nothing(const struct sandbox *sandbox, const struct service_spec *service,
                               bool is_on_mirror, const struct target *target)
{
	for (size_t i = 0; i < sandbox->use_count; i++)
		if (sandbox->uses[i]->service == service && sandbox->uses[i]->writes &&
		    (!is_on_mirror || has_prompts_at(sandbox->uses[i]->bindings, &target->origin)))
			return true;
	if (target->method.length == 0 || scheme_is_tunnel(target->origin.scheme))
		return false;

	struct bound bound = bindings_find(sandbox->bindings, target);
	return bound.count && bound.bindings[0]->kind == INTENT_PROVIDER;
}

static bool rule_skips_check(const struct sandbox *sandbox, const struct service_spec *service,
                             bool is_on_mirror, const struct target *target)
{
	for (const struct sandbox *level = sandbox; level; level = level->parent)
		if (!rule_skips_nothing(level, service, is_on_mirror, target))
			return true;
	return !sandbox;
}

/* The mirrors that the sandbox or one of its parents names, which can be on any host. */
static const char *skipped_on_named_mirror(const struct sandbox *sandbox,
                                           const struct target *target)
{
	for (const struct sandbox *level = sandbox; level; level = level->parent) {
		for (size_t i = 0; i < level->use_count; i++) {
			const struct service_use *use = level->uses[i];

			if (use->mirror_count && has_prompts_at(use->bindings, &target->origin) &&
			    rule_skips_check(sandbox, use->service, true, target))
				return use->service->name;
		}
	}
	return NULL;
}

const char *providers_skipped_by_rule(const struct policy *policy, const struct sandbox *sandbox,
                                      const struct target *target)
{
	if (carries_no_prompt(target))
		return NULL;
	for (size_t i = 0; i < policy->providers.count; i++) {
		const struct binding_set *set = policy->providers.sets[i];
		const struct service_spec *service = set->bindings->service;

		if (has_prompts_at(set, &target->origin) &&
		    rule_skips_check(sandbox, service, false, target))
			return service->name;
	}
	for (size_t i = 0; i < policy->hosted_provider_count; i++) {
		const struct service_spec *service = policy->hosted_providers[i];

		if (names_match(&service->model_hosts, host_slice(&target->origin.host)) &&
		    rule_skips_check(sandbox, service, true, target))
			return service->name;
	}
	return skipped_on_named_mirror(sandbox, target);
}

bool providers_is_model(const struct sandbox *sandbox, const struct target *target)
{
	const struct policy *policy = sandbox->policy;

	for (size_t i = 0; i < policy->providers.count; i++)
		if (has_prompts_at(policy->providers.sets[i], &target->origin))
			return true;
	for (size_t i = 0; i < sandbox->use_count; i++)
		if (has_prompts_at(sandbox->uses[i]->bindings, &target->origin))
			return true;
	return meter_is_format(metered_kind_of(&policy->metered, target));
}
