#include "policy/warn/warn_content.h"

#include "base/memory.h"
#include "policy/inspect/metered.h"

struct content_review {
	const struct sandbox *sandbox;
	warning_callback *callback;
	void *context;
	struct rule call; /* of the item of `require` that is being reviewed */
};

/* Frees `message`. */
static void warn(const struct content_review *review, const char *source, char *message)
{
	SCOPED(memory_release) char *owned = message;

	review->callback(source, owned, review->context);
}

static const struct rule *call_of(const struct binding *binding)
{
	return ((const struct rule_set *)binding->settings)->rules;
}

/* Whether some item of `require` has the address of the reviewed one, and covers the method. */
static bool is_required(const struct content_review *review, struct slice method)
{
	const struct binding_sets sets = review->sandbox->bindings;

	for (size_t i = 0; i < sets.count; i++)
		for (size_t j = 0; j < sets.sets[i]->content_rule_count; j++) {
			const struct binding *binding = &sets.sets[i]->content_rules[j];
			if (binding->kind == INTENT_REQUIRE &&
			    rule_covers_hosts(call_of(binding), &review->call) &&
			    slice_equal(call_of(binding)->path, review->call.path) &&
			    rule_covers_method(call_of(binding), method, true))
				return true;
		}
	return false;
}

/* Returns true when in doubt. */
static bool may_share_path(const struct rule *a, const struct rule *b)
{
	struct slice first = rule_literal_prefix(a->path), second = rule_literal_prefix(b->path);
	size_t shared = size_min(first.length, second.length);

	if (first.length && second.length && first.length == a->path.length &&
	    second.length == b->path.length)
		return slice_equal_caseless(first, second);
	return slice_equal_caseless(slice_head(first, shared), slice_head(second, shared));
}

static bool allows_another_method(const struct rule *allowing, const void *call)
{
	const struct content_review *review = CONTAINER_OF(call, struct content_review, call);

	if (scheme_is_tunnel(allowing->scheme) || !may_share_path(allowing, call) ||
	    !rule_covers_scheme_and_port(call, allowing->scheme, allowing->port))
		return false;
	for (size_t i = 0; i < allowing->method_count; i++)
		if (!is_required(review, allowing->methods[i]))
			return true;
	return allowing->method_count == 0 && !is_required(review, SLICE("*"));
}

static void review_methods(struct content_review *review, const struct rule *call)
{
	const struct rule_sets allow = review->sandbox->allow;
	const struct rule *allowing = NULL;

	review->call = *call;
	for (size_t i = 0; call->method_count && !allowing && i < allow.count; i++)
		allowing = rule_set_find_overlapping(allow.sets[i], &review->call, allows_another_method);
	if (allowing)
		warn(review, call->source,
		     memory_format("\"%s\" in require checks no other method, but \"%s\" allows sandbox %s "
		                   "one there; leave the method out, or allow only that one",
		                   call->text, allowing->text, review->sandbox->name));
}

static bool fits_in_tunnel(const struct rule *call, const void *context)
{
	const struct rule *tunnel = context;

	return rule_covers_scheme_and_port(call, tunnel->scheme, tunnel->port) ||
	       rule_covers_scheme_and_port(call, SCHEME_HTTPS, tunnel->port);
}

static bool covers_tunnel(const struct binding *binding, const struct rule *tunnel)
{
	if (binding->kind == INTENT_REQUIRE)
		return rule_set_find_overlapping(binding->settings, tunnel, fits_in_tunnel);

	const struct metered_routes *routes = binding->settings;
	for (enum meter_kind kind = METER_FREE + 1; kind < METER_KIND_COUNT; kind++)
		if (rule_set_find_overlapping(routes->sets[kind], tunnel, fits_in_tunnel))
			return true;
	return false;
}

static void review_tunnels(const struct content_review *review, const struct binding *binding,
                           struct rule_sets sets)
{
	for (size_t i = 0; i < sets.count; i++)
		for (size_t j = 0; sets.sets[i]->has_tunnel && j < sets.sets[i]->count; j++) {
			const struct rule *rule = &sets.sets[i]->rules[j];
			if (scheme_is_tunnel(rule->scheme) && covers_tunnel(binding, rule))
				warn(review, rule->source,
				     memory_format("sandbox %s is refused the tunnel \"%s\" wherever it could "
				                   "carry a call that %s at %s covers",
				                   review->sandbox->name, rule->text, binding->spec->key,
				                   binding->rule->source));
		}
}

static bool names_registry(const struct rule *rule, const struct registry *registry)
{
	while (registry && !slice_equal(rule->host, host_slice(&registry->origin.host)))
		registry = registry->next;
	return registry;
}

/* Only its name can tell that a host is a registry. */
static bool is_uncovered_registry(const struct sandbox *sandbox, const struct rule *rule)
{
	struct slice name = rule->host;

	slice_take_prefix(&name, SLICE("registry."));
	if (!slice_starts_with(name, SLICE("npm")) && !slice_starts_with(name, SLICE("yarn")) &&
	    !slice_starts_with(name, SLICE("pypi")))
		return false;
	for (size_t i = 0; i < sandbox->use_count; i++)
		if (names_registry(rule, sandbox->uses[i]->registries))
			return false;
	return !names_registry(rule, sandbox->packages.items[0]->registries);
}

static void review_packages(const struct content_review *review)
{
	const struct sandbox *sandbox = review->sandbox;
	const struct package_rules *packages = sandbox->packages.items[0];
	bool has_registry = false;

	for (size_t i = 0; i < sandbox->allow.count; i++)
		for (size_t j = 0; j < sandbox->allow.sets[i]->count; j++) {
			const struct rule *rule = &sandbox->allow.sets[i]->rules[j];
			has_registry |= names_registry(rule, packages->registries);
			if (!is_uncovered_registry(sandbox, rule))
				continue;
			warn(review, rule->source,
			     memory_format("the packages section of sandbox %s does not cover \"%s\"; if that "
			                   "is a registry, put npm@HOST or pypi@HOST in `use` instead",
			                   sandbox->name, rule->text));
			return;
		}
	for (size_t i = 0; i < sandbox->use_count; i++)
		has_registry |= sandbox->uses[i]->registries != NULL;
	if (!has_registry)
		warn(review, packages->source,
		     memory_format("the packages section of sandbox %s covers no registry that an allow "
		                   "rule names; put npm, pypi, npm@HOST or pypi@HOST in `use`",
		                   sandbox->name));
}

void sandbox_warn_content(const struct sandbox *sandbox, warning_callback *callback, void *context)
{
	struct content_review review = {.sandbox = sandbox, .callback = callback, .context = context};

	for (size_t i = 0; i < sandbox->bindings.count; i++)
		for (size_t j = 0; j < sandbox->bindings.sets[i]->content_rule_count; j++) {
			const struct binding *binding = &sandbox->bindings.sets[i]->content_rules[j];
			if (binding->kind == INTENT_REQUIRE)
				review_methods(&review, call_of(binding));
			review_tunnels(&review, binding, sandbox->allow);
			review_tunnels(&review, binding, sandbox->ask);
		}
	if (sandbox->packages.count)
		review_packages(&review);
}

/* A `call` also covers its path with an ending, such as ".json". */
static bool may_allow_call(const struct rule *allowing, const void *context)
{
	const struct rule *call = context;
	struct slice path = allowing->path;

	return may_share_path(allowing, call) ||
	       (path.length > call->path.length &&
	        slice_has(SLICE("./"), path.data[call->path.length]) &&
	        slice_equal_caseless(slice_head(path, call->path.length), call->path));
}

static bool may_make_call(const struct sandbox *sandbox, const struct rule *call)
{
	const struct rule_sets lists[] = {sandbox->allow, sandbox->ask};

	for (size_t i = 0; i < COUNT_OF(lists); i++)
		for (size_t j = 0; j < lists[i].count; j++)
			if (rule_set_find_overlapping(lists[i].sets[j], call, may_allow_call))
				return true;
	return sandbox->mode != MODE_ENFORCE;
}

/* Adds the items that apply to `settled`, or with a callback, warns once about each other one. */
static void review_calls(const struct content_review *review, struct table *settled)
{
	const struct sandbox *sandbox = review->sandbox;

	for (size_t i = 0; !sandbox->is_template && i < sandbox->bindings.count; i++)
		for (size_t j = 0; j < sandbox->bindings.sets[i]->content_rule_count; j++) {
			const struct binding *binding = &sandbox->bindings.sets[i]->content_rules[j];
			struct slice key = slice_make(&binding->settings, sizeof binding->settings);

			if (binding->kind != INTENT_REQUIRE ||
			    (!review->callback && !may_make_call(sandbox, call_of(binding))))
				continue;
			if (table_add(settled, key, settled) && review->callback)
				warn(review, call_of(binding)->source,
				     memory_format("\"%s\" in require checks nothing: no rule allows sandbox %s a "
				                   "call there; check its spelling",
				                   call_of(binding)->text, sandbox->name));
		}
}

/* An inherited item is of use if it applies to any one of the sandboxes that have it. */
void policy_warn_require(const struct policy *policy, warning_callback *callback, void *context)
{
	SCOPED(table_release) struct table settled = {0};

	for (size_t i = 0; i < policy->sandbox_count; i++)
		review_calls(&(struct content_review){.sandbox = &policy->sandboxes[i]}, &settled);
	for (size_t i = 0; i < policy->sandbox_count; i++)
		review_calls(&(struct content_review){&policy->sandboxes[i], callback, .context = context},
		             &settled);
}
