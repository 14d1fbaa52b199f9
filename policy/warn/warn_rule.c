#include "policy/warn/warn_rule.h"

#include "base/memory.h"
#include "policy/decide/address_guard.h"
#include "policy/net/method.h"

/* The name that warnings suggest for the machine that keymoat runs on. */
#define THIS_MACHINE "host.internal"

struct rule_review {
	const struct policy *policy;
	warning_callback *callback;
	void *context;
	struct arena arena;
	struct table seen_sets;     /* sandboxes share rule sets */
	struct table seen_warnings; /* a service's route can be in several sets */
};

static void review_release(struct rule_review *review)
{
	table_release(&review->seen_sets);
	table_release(&review->seen_warnings);
	arena_release(&review->arena);
}

/* Returns true if the key is new. The table gets a copy of it. */
static bool add_if_new(struct rule_review *review, struct table *seen, struct slice key)
{
	if (table_get(seen, key))
		return false;
	table_put(seen, arena_copy(&review->arena, key), review);
	return true;
}

/* The message starts with the rule's text. */
PRINTF(3, 4)
static void warn(struct rule_review *review, const struct rule *rule, const char *format, ...)
{
	SCOPED(buffer_release) struct buffer message = buffer_growing(SIZE_MAX / 2);
	va_list arguments;

	buffer_format(&message, "\"%s\" ", rule->text);
	va_start(arguments, format);
	buffer_format_list(&message, format, arguments);
	va_end(arguments);

	const char *text = buffer_text(&message);
	SCOPED(memory_release) char *key = memory_format("%s %s", rule->source, text);
	if (add_if_new(review, &review->seen_warnings, slice_of(key)))
		review->callback(rule->source, text, review->context);
}

/* Returns the host as it is written in a rule, or in "SERVICE@HOST". */
static struct slice find_written_host(struct slice text)
{
	for (size_t i = text.length; i--;) {
		if (text.data[i] == ' ' || text.data[i] == '\t') {
			text = slice_skip(text, i + 1);
			break;
		}
	}
	if (slice_find(text, SLICE("@")) < slice_find(text, SLICE("/")))
		text = slice_skip(text, slice_find(text, SLICE("@")) + 1);
	if (slice_find(text, SLICE("://")) < slice_find(text, SLICE("/")))
		text = slice_skip(text, slice_find(text, SLICE("://")) + strlen("://"));
	if (slice_starts_with(text, SLICE("[")))
		return slice_head(text, slice_find(text, SLICE("]")) + 1);
	return slice_head(text, size_min(slice_find(text, SLICE(":")), slice_find(text, SLICE("/"))));
}

static const char *replace_host(struct rule_review *review, const struct rule *rule,
                                struct slice host)
{
	struct slice old = find_written_host(slice_of(rule->text));

	return arena_format(&review->arena, "%.*s%.*s%s", (int)(old.data - rule->text), rule->text,
	                    SLICE_ARGS(host), old.data + old.length);
}

/* Returns the service with this name, with or without -write, or NULL. */
static const char *find_service(const struct policy *policy, struct slice name)
{
	service_take_write_suffix(&name);
	for (size_t i = 0; i < policy->service_names.count; i++)
		if (slice_equal_caseless(name, slice_of(policy->service_names.words[i])))
			return policy->service_names.words[i];
	return NULL;
}

static void warn_of_service(struct rule_review *review, const struct rule *rule,
                            const char *service)
{
	const char *name = rule->host.data, *advice;
	struct arena *arena = &review->arena;

	if (rule->use != RULE_ALLOW || rule_limits_requests(rule) || strcmp(rule->source, "grant") == 0)
		advice = arena_format(arena, "write its hosts, which `keymoat services %s` lists", service);
	else if (strcmp(rule->source, "--allow") == 0)
		advice = arena_format(arena, "write `--use %s`", name);
	else
		advice = arena_format(arena, "write `use: [%s]`", name);
	warn(review, rule, "names a host called %s, not the service; %s", name, advice);
}

static bool is_localhost(const struct host *host)
{
	struct slice name = host_slice(host);

	return slice_equal(name, SLICE("localhost")) || slice_ends_with(name, SLICE(".localhost"));
}

/* Whether the configuration provides for a name that public DNS does not have. */
static bool may_be_internal(const struct policy *policy, const struct host *host)
{
	struct pattern_cursor cursor = pattern_cursor_at(host);

	return policy->upstream.proxy || policy_fixed_host(policy, host) ||
	       pattern_map_next(&policy->upstream.private_names, &cursor);
}

static bool is_named_in_upstream(const struct policy *policy, struct slice name)
{
	return pattern_map_get(&policy->upstream.hosts, RULE_EXACT, name) ||
	       pattern_map_get(&policy->upstream.private_names, RULE_EXACT, name);
}

static bool is_forwarded(const struct sandbox *sandbox, const struct rule *rule)
{
	SETTINGS_EACH (forward, &sandbox->settings, SETTING_FORWARD)
		if (rule->scheme == SCHEME_TCP && rule->port == setting_ports(forward).host)
			return true;
	return false;
}

static void review_loopback(struct rule_review *review, const struct rule *rule,
                            const struct host *host)
{
	const char *problem;

	if (review->policy->private_sandbox && is_forwarded(review->policy->private_sandbox, rule))
		return;
	if (review->policy->private_sandbox)
		problem = "names the sandbox's own loopback under `keymoat run`, not this machine's";
	else if (is_localhost(host) && !may_be_internal(review->policy, host))
		problem = "leads to a loopback address, which is refused for a name";
	else
		return;
	warn(review, rule,
	     "%s; write \"%s\", and put `upstream: {hosts: {" THIS_MACHINE ": \"%s\"}}` in the "
	     "configuration",
	     problem, replace_host(review, rule, SLICE(THIS_MACHINE)),
	     host_is_address(host) ? host->text : "127.0.0.1");
}

static void review_name_without_dot(struct rule_review *review, const struct rule *rule,
                                    const struct host *host)
{
	const char *service = find_service(review->policy, rule->host);

	if (service && !is_named_in_upstream(review->policy, rule->host))
		warn_of_service(review, rule, service);
	else if (!may_be_internal(review->policy, host))
		warn(review, rule,
		     "names a host with no dot, which public DNS does not have; write the full name, or "
		     "put %s in upstream.hosts",
		     host->text);
}

static void review_host(struct rule_review *review, const struct rule *rule)
{
	struct host host;

	if (rule->reach == RULE_ANY_NAME || !host_parse_bare(rule->host, &host))
		return;
	if (is_localhost(&host) || address_is_loopback(&host.address)) {
		if (rule->use != RULE_DENY)
			review_loopback(review, rule, &host);
	} else if (host_is_address(&host)) {
		if (rule->use != RULE_DENY && !address_is_unicast(&host.address))
			warn(review, rule, "names no one machine, so it is never dialled");
	} else if (rule->text[0] == '-') {
		warn(review, rule,
		     "names a host that starts with a hyphen; write \"%s\" (in a list, put a space after "
		     "the hyphen)%s",
		     rule->text + 1, rule->use == RULE_ALLOW ? ", or to refuse it, put it in `deny`" : "");
	} else if (rule->reach == RULE_EXACT && !slice_has(rule->host, '.')) {
		review_name_without_dot(review, rule, &host);
	}
}

static void review_path(struct rule_review *review, const struct rule *rule)
{
	if (rule_use_stops(rule->use) && slice_ends_with(rule->path, SLICE("/*")))
		warn(review, rule, "%s one level only; end it with /** for all below",
		     rule->use == RULE_DENY ? "denies" : "holds");
	if (slice_ends_with(rule->path, SLICE("/**/"))) {
		if (!rule_use_stops(rule->use))
			warn(review, rule, "covers only paths that end in a slash; for all, write \"%.*s\"",
			     (int)strlen(rule->text) - 1, rule->text);
	} else if (slice_ends_with(rule->path, SLICE("/"))) {
		warn(review, rule, "covers only the path %.*s; to cover all below it too, write \"%s**\"",
		     SLICE_ARGS(rule->path), rule->text);
	}
}

static void review_rule(struct rule_review *review, const struct rule *rule)
{
	for (size_t i = 0; i < rule->method_count; i++)
		if (!method_is_known(rule->methods[i]))
			warn(review, rule, "names %.*s, which is not a usual method",
			     SLICE_ARGS(rule->methods[i]));
	review_host(review, rule);
	if (!rule_use_stops(rule->use) && rule->scheme == SCHEME_HTTPS && rule->port == 80)
		warn(review, rule, "means HTTPS on port 80; for plain HTTP, write http://");
	review_path(review, rule);
}

typedef void rule_reviewer(struct rule_review *review, const struct rule *rule);

/* Only the first call for a set has an effect. `reviewer` may be NULL, and so may `set`. */
static void review_set(struct rule_review *review, const struct rule_set *set,
                       rule_reviewer *reviewer)
{
	uintptr_t key = (uintptr_t)set;

	if (!set || !add_if_new(review, &review->seen_sets, KEY_OF(key)))
		return;
	for (size_t i = 0; reviewer && i < set->count; i++)
		reviewer(review, &set->rules[i]);
}

/* For a built-in service, the user wrote only the host after the @. */
static void review_use(struct rule_review *review, const struct service_use *use)
{
	if (use->service->path) {
		review_set(review, use->rules, review_rule);
		review_set(review, use->rules->except, review_rule);
		return;
	}
	review_set(review, use->rules, NULL);
	if (strchr(use->text, '@') && use->rules->count) {
		struct rule named = use->rules->rules[0];
		named.text = use->text;
		named.source = use->source;
		review_host(review, &named);
	}
}

static void review_sandbox(struct rule_review *review, const struct sandbox *sandbox)
{
	const struct rule_sets lists[] = {sandbox->allow, sandbox->ask, sandbox->deny};

	/* Uses and inspector entries come first, because their sets are also in `allow`. */
	for (size_t i = 0; i < sandbox->use_count; i++)
		review_use(review, sandbox->uses[i]);
	/* An inspector entry names one endpoint or repository, so its path needs no review. */
	for (size_t i = 0; i < sandbox->bindings.count; i++)
		review_set(review, sandbox->bindings.sets[i]->allow, review_host);
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		for (size_t j = 0; j < lists[i].count; j++)
			review_set(review, lists[i].sets[j], review_rule);
	for (size_t i = 0; i < sandbox->secret_count; i++) {
		const struct secret_spec *secret = sandbox->secrets[i];
		if (secret->service && secret->service->path)
			review_set(review, secret->to, review_rule);
	}
}

void warning_print(const char *source, const char *message, void *context)
{
	(void)context;
	notice("%s%swarning: %s", source ? source : "", source ? ": " : "", message);
}

void rule_warn(const struct policy *policy, const struct rule *rule, warning_callback *callback,
               void *context)
{
	SCOPED(review_release)
	struct rule_review review = {.policy = policy, .callback = callback, .context = context};

	review_rule(&review, rule);
}

void policy_warn_rules(const struct policy *policy, warning_callback *callback, void *context)
{
	SCOPED(review_release)
	struct rule_review review = {.policy = policy, .callback = callback, .context = context};

	for (size_t i = 0; i < policy->secret_count; i++)
		if (policy->secrets[i].has_own_to && !policy->secrets[i].withheld)
			review_set(&review, policy->secrets[i].to, review_rule);
	for (size_t i = 0; i < policy->sandbox_count; i++)
		if (!policy->private_sandbox || policy->private_sandbox == &policy->sandboxes[i])
			review_sandbox(&review, &policy->sandboxes[i]);
}
