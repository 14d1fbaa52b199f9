#include "policy/warn/warn.h"

#include "base/memory.h"
#include "policy/rules/rule_index.h"
#include "policy/secrets/aws.h"
#include "policy/warn/warn_content.h"

#include <libpsl.h>

struct review {
	const struct policy *policy;
	warning_callback *callback;
	void *context;
	psl_ctx_t *suffixes;
	struct table seen; /* sandboxes share sets, uses and secrets, but each is reported once */
	struct table indexes;
	struct arena arena;
};

static void review_release(struct review *review)
{
	psl_free(review->suffixes);
	table_release(&review->seen);
	table_release(&review->indexes);
	arena_release(&review->arena);
}

PRINTF(3, 4)
static void warn(struct review *review, const char *source, const char *format, ...)
{
	SCOPED(buffer_release) struct buffer message = buffer_growing(SIZE_MAX / 2);
	va_list arguments;

	va_start(arguments, format);
	buffer_format_list(&message, format, arguments);
	va_end(arguments);
	review->callback(source, buffer_text(&message), review->context);
}

/* A top-level name that is not in the list, such as "internal", is not a public suffix. */
static bool is_public_suffix(struct review *review, const struct rule *rule)
{
	if (!review->suffixes)
		review->suffixes = psl_latest(NULL);
	return psl_is_public_suffix2(review->suffixes, rule->host.data,
	                             PSL_TYPE_ANY | PSL_TYPE_NO_STAR_RULE);
}

static void review_allowed_hosts(struct review *review, const struct rule *rule)
{
	if (rule->reach == RULE_ANY_NAME)
		warn(review, rule->source,
		     "\"%s\" allows every public name, so data can leave for anyone's server; it is "
		     "exempt from limits.wildcard_names",
		     rule->text);
	else if (rule->reach == RULE_BELOW && is_public_suffix(review, rule))
		warn(review, rule->source,
		     "\"%s\" is a wildcard over a public suffix: anyone can get a name below %s",
		     rule->text, rule->host.data);
}

static void review_destination(struct review *review, const struct secret_spec *secret,
                               const struct rule *rule)
{
	if (!protocol_of(rule->scheme)->starts_with_tls)
		warn(review, rule->source, "the secret %s travels unencrypted to \"%s\"", secret->name,
		     rule->text);
	if (rule->reach != RULE_EXACT)
		warn(review, rule->source,
		     "the secret %s may go to the wildcard \"%s\": whoever runs one such host can get it",
		     secret->name, rule->text);
}

/* `pointer` is the address of a pointer, and must stay valid until the review ends. */
static bool is_first_visit(struct review *review, const void *pointer)
{
	return table_add(&review->seen, slice_make(pointer, sizeof(void *)), review);
}

static void review_allowed(struct review *review, struct rule_sets sets)
{
	for (size_t i = 0; i < sets.count; i++) {
		const struct rule_set *set = sets.sets[i];
		if (!is_first_visit(review, &sets.sets[i]))
			continue;
		for (size_t j = 0; j < set->count; j++)
			review_allowed_hosts(review, &set->rules[j]);
	}
}

static size_t count_covered_methods(const struct rule *outer, const struct rule *inner)
{
	size_t count = 0;

	for (size_t i = 0; i < inner->method_count; i++)
		count += rule_covers_method(outer, inner->methods[i], false);
	return count;
}

/* Returns false when in doubt. */
static bool covers_paths(const struct rule *outer, const struct rule *inner)
{
	if (!rule_limits_paths(outer) || slice_equal(outer->path, inner->path))
		return true;

	struct slice folder = slice_head(outer->path, outer->path.length - strlen("/**"));
	struct slice rest = inner->path;
	return slice_ends_with(outer->path, SLICE("/**")) && slice_take_prefix(&rest, folder) &&
	       (rest.length == 0 || rest.data[0] == '/');
}

static bool denies_all_of(const struct rule *denial, const void *context)
{
	const struct rule *rule = context;
	bool covers_methods =
		denial->method_count == 0 ||
		(rule->method_count && count_covered_methods(denial, rule) == rule->method_count);

	return covers_methods && rule_covers_scheme_and_port(denial, rule->scheme, rule->port) &&
	       covers_paths(denial, rule);
}

/* Returns true when in doubt. */
static bool allows_some_of(const struct rule *allowing, const void *context)
{
	const struct rule *rule = context;
	struct slice a = rule_literal_prefix(allowing->path), b = rule_literal_prefix(rule->path);
	size_t shared = size_min(a.length, b.length);

	return rule_covers_scheme_and_port(allowing, rule->scheme, rule->port) &&
	       (rule->method_count == 0 || count_covered_methods(allowing, rule)) &&
	       slice_equal(slice_head(a, shared), slice_head(b, shared));
}

static const struct rule_index *index_of(struct review *review, const struct rule_set *set)
{
	return rule_index_of(set, &review->indexes, &review->arena);
}

static const struct rule *find_denial(struct review *review, const struct sandbox *sandbox,
                                      const struct rule *rule)
{
	const struct rule *denial = NULL;

	for (size_t i = 0; !denial && i < sandbox->deny.count; i++)
		denial =
			rule_index_find_covering(index_of(review, sandbox->deny.sets[i]), rule, denies_all_of);
	return denial;
}

static bool any_allows_some_of(struct review *review, struct rule_sets sets,
                               const struct rule *rule)
{
	for (size_t i = 0; i < sets.count; i++)
		if (rule_index_may_share_path(index_of(review, sets.sets[i]), rule, allows_some_of))
			return true;
	return false;
}

static bool can_use(struct review *review, const struct sandbox *sandbox,
                    const struct secret_spec *secret)
{
	for (size_t i = 0; i < secret->to->count; i++) {
		const struct rule *rule = &secret->to->rules[i];
		if ((any_allows_some_of(review, sandbox->allow, rule) &&
		     !find_denial(review, sandbox, rule)) ||
		    any_allows_some_of(review, sandbox->ask, rule))
			return true;
	}
	return false;
}

/* Returns the sandbox's first secret that may go with a call that these rules allow, or NULL. */
static const struct secret_spec *find_secret_for(const struct sandbox *sandbox,
                                                 const struct rule_set *rules, bool own_to_only)
{
	for (size_t i = 0; i < sandbox->secret_count; i++) {
		const struct secret_spec *secret = sandbox->secrets[i];
		for (size_t j = 0; (secret->has_own_to || !own_to_only) && j < secret->to->count; j++)
			if (rule_set_find_overlapping(rules, &secret->to->rules[j], allows_some_of))
				return secret;
	}
	return NULL;
}

static void review_use(struct review *review, const struct sandbox *sandbox,
                       const struct service_use *use)
{
	const struct secret_spec *secret = find_secret_for(sandbox, use->anonymous, true);

	if (secret)
		warn(review, secret->source,
		     "the secret %s may go to the token route of %s, so sandbox %s can trade it for a real "
		     "token",
		     secret->name, use->service->name, sandbox->name);
	if (use->service->is_model && !find_secret_for(sandbox, use->rules, false))
		warn(review, sandbox->source,
		     "sandbox %s uses %s and holds no secret for it, so anyone's key works there",
		     sandbox->name, use->service->name);
}

static void review_catalogue(struct review *review, const struct sandbox *sandbox)
{
	for (size_t i = 0; i < sandbox->use_count; i++) {
		const struct service_use *use = sandbox->uses[i];
		if (is_first_visit(review, &sandbox->uses[i]) && use->writes &&
		    service_routes(use, ROUTE_WRITE)->count +
		            service_routes(use, ROUTE_WRITE_ONLY)->count ==
		        0)
			warn(review, use->source, "%s has nothing to write, so \"%s\" only reads",
			     use->service->name, use->text);
		if (!sandbox->is_template)
			review_use(review, sandbox, use);
	}
	for (size_t i = 0; i < sandbox->secret_count; i++) {
		const struct secret_spec *secret = sandbox->secrets[i];
		if (secret->has_own_to || !is_first_visit(review, &secret->to))
			continue;
		for (size_t j = 0; j < secret->to->count; j++)
			review_destination(review, secret, &secret->to->rules[j]);
	}
}

/* Denying an inherited rule is a normal use of `extends`, so only the sandbox's own rules count. */
static void review_sandbox(struct review *review, const struct sandbox *sandbox)
{
	review_allowed(review, sandbox->allow);
	review_catalogue(review, sandbox);
	for (size_t i = 0; sandbox->own_allow && i < sandbox->own_allow->count; i++) {
		const struct rule *rule = &sandbox->own_allow->rules[i],
						  *denial = find_denial(review, sandbox, rule);
		if (denial)
			warn(review, rule->source,
			     "\"%s\" allows sandbox %s nothing: \"%s\" at %s denies all of it", rule->text,
			     sandbox->name, denial->text, denial->source);
	}
	if (sandbox->is_template)
		return;
	sandbox_warn_content(sandbox, review->callback, review->context);
	if (sandbox->mode == MODE_LEARN)
		warn(review, sandbox->source,
		     "sandbox %s is in mode learn, so data can leave for any public host that it does not "
		     "deny; it is exempt from limits.wildcard_names",
		     sandbox->name);
	if (sandbox->mode != MODE_ENFORCE)
		return;
	if (sandbox->allow.count + sandbox->ask.count == 0)
		warn(review, sandbox->source, "sandbox %s allows nothing", sandbox->name);
	for (size_t i = 0; i < sandbox->secret_count; i++)
		if (!can_use(review, sandbox, sandbox->secrets[i]))
			warn(review, sandbox->source,
			     "sandbox %s holds the secret %s, but is allowed no call within its \"to\"",
			     sandbox->name, sandbox->secrets[i]->name);
}

static void review_secrets(struct review *review)
{
	const struct policy *policy = review->policy;
	SCOPED(memory_release) bool *held = memory_new(policy->secret_count, sizeof *held);

	for (size_t i = 0; i < policy->sandbox_count; i++)
		for (size_t j = 0; j < policy->sandboxes[i].secret_count; j++)
			held[policy->sandboxes[i].secrets[j]->index] = true;
	for (size_t i = 0; i < policy->secret_count; i++) {
		const struct secret_spec *secret = &policy->secrets[i];
		if (!held[i])
			warn(review, secret->source, "no sandbox holds the secret %s", secret->name);
		if (secret->places.count == 0 && !secret->inject &&
		    aws_part_of(secret->name) == AWS_PART_COUNT)
			warn(review, secret->source, "the secret %s is never swapped: its \"in\" is empty",
			     secret->name);
		for (size_t j = 0; secret->has_own_to && j < secret->to->count; j++)
			review_destination(review, secret, &secret->to->rules[j]);
	}
}

static void review_listeners(struct review *review)
{
	const struct policy *policy = review->policy;
	bool serves = false;

	for (size_t i = 0; i < policy->listener_count; i++) {
		const struct listener_spec *listener = &policy->listeners[i];

		serves |= listener->kind != LISTENER_METRICS;
		if (listener->unix_path || address_is_loopback(&listener->endpoint.address))
			continue;
		if (listener->owner)
			warn(review, listener->source, "whoever can reach %s acts as sandbox %s, with no token",
			     listener->address, listener->owner->name);
		else if (listener->kind == LISTENER_METRICS)
			warn(review, listener->source,
			     "whoever can reach %s reads the metrics of all sandboxes", listener->address);
	}
	/* A file for `keymoat run` needs no listener. Metrics and `source` are only for `serve`. */
	if (!serves && (policy->listener_count || policy->sandbox_sources.count))
		warn(review, NULL, "there is no listener, so no sandbox can reach keymoat serve");
}

static void review_private_names(struct review *review)
{
	if (pattern_map_get(&review->policy->upstream.private_names, RULE_ANY_NAME, SLICE("")))
		warn(review, NULL,
		     "upstream.private has \"*\", so any allowed name can lead into those networks");
}

void policy_warn(const struct policy *policy, warning_callback *callback, void *context)
{
	SCOPED(review_release)
	struct review review = {.policy = policy, .callback = callback, .context = context};

	if (policy->sandbox_count == 0)
		warn(&review, NULL, "there is no sandbox, so every call is refused");
	policy_warn_rules(policy, callback, context);
	review_listeners(&review);
	review_private_names(&review);
	policy_warn_require(policy, callback, context);
	review_secrets(&review);
	for (size_t i = 0; i < policy->sandbox_count; i++)
		review_sandbox(&review, &policy->sandboxes[i]);
}
