/* The description of `require`. A binding's `settings` is the rule set of its `call`. */
#include "policy/inspect/binding.h"
#include "policy/net/method.h"
#include "policy/net/path.h"

static bool matches(struct rule_sets calls, const struct target *target, struct slice method)
{
	const struct rule_query query = {&target->origin, method, target->path, .any_case = true};

	return method.length && rule_sets_match(calls, &query);
}

/* It covers what a deny rule would, and any path on the host that servers read in several ways. */
static bool covers(const struct binding *binding, const struct target *target)
{
	const struct rule_set *set = binding->settings;
	const struct rule_sets calls = {&set, 1};

	if (scheme_is_tunnel(target->origin.scheme) || path_is_ambiguous(target->path))
		return rule_sets_touch(calls, &target->origin) != NULL;
	return matches(calls, target, target->method) || matches(calls, target, target->override) ||
	       (slice_equal(target->method, SLICE(METHOD_WEBSOCKET)) &&
	        matches(calls, target, SLICE("GET")));
}

const struct inspector_spec require_spec = {
	.name = "require",
	.reason = REASON_VALUE_NOT_ALLOWED,
	.acts = (const struct act_kind *const[]){VALUE_ACTS, NULL},
	.key = "require",
	.only_checks = true,
	.covers = covers,
};
