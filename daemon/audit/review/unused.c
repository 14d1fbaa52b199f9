#include "daemon/audit/review/unused.h"

#include "daemon/audit/review/facts.h"
#include "daemon/audit/review/rejudge.h"
#include "policy/secrets/aws.h"

/* Records that a call of this sandbox, or of one that extends it, needs a part of the policy. */
struct mark {
	const struct sandbox *sandbox;
	const void *part;
	struct mark *next; /* in the stack of marks whose extended sandboxes are not marked yet */
};

static struct slice key_of(const struct mark *mark)
{
	return slice_make(mark, offsetof(struct mark, next));
}

static bool is_marked(const struct unused *unused, const struct sandbox *sandbox, const void *part)
{
	return table_get(&unused->marks, key_of(&(struct mark){sandbox, part, NULL})) != NULL;
}

static struct mark *push_mark(struct unused *unused, struct mark *stack,
                              const struct sandbox *sandbox, const void *part)
{
	if (is_marked(unused, sandbox, part))
		return stack;

	struct mark *mark = ARENA_NEW(&unused->arena, struct mark, 1);
	*mark = (struct mark){sandbox, part, stack};
	table_put(&unused->marks, key_of(mark), mark);
	return mark;
}

static void mark(struct unused *unused, const struct sandbox *sandbox, const void *part)
{
	for (struct mark *stack = push_mark(unused, NULL, sandbox, part); stack;) {
		sandbox = stack->sandbox;
		stack = stack->next;
		for (size_t i = 0; i < sandbox->extended_count; i++)
			stack = push_mark(unused, stack, sandbox->extended[i], part);
	}
}

static bool set_has(const struct rule_set *set, const struct rule *rule)
{
	return (uintptr_t)rule - (uintptr_t)set->rules < set->count * sizeof *rule;
}

/*
 * A service that is used is marked. Its `writes` is marked too if its read-only form is not enough.
 */
static void mark_rule(struct unused *unused, const struct sandbox *sandbox, const struct rule *rule)
{
	if (is_marked(unused, sandbox, rule))
		return;
	mark(unused, sandbox, rule);
	for (size_t i = 0; i < sandbox->use_count; i++) {
		const struct service_use *use = sandbox->uses[i];
		if (use->bindings && set_has(use->bindings->allow, rule))
			mark(unused, sandbox, use);
		if (!set_has(use->rules, rule))
			continue;
		mark(unused, sandbox, use);
		if (service_routes(use, ROUTE_WRITE_ONLY)->count ||
		    strstr(rule->source, SERVICE_WRITE_SUFFIX))
			mark(unused, sandbox, &use->writes);
	}
}

/*
 * Whether the entries of the read-only form would refuse the call, or might if its body was not
 * read.
 */
static bool exceeds_reading(const struct service_spec *service, const struct audit_entry *call,
                            const struct target *target)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct binding_sets entries = {.sets = &service->bindings, .count = service->bindings != NULL};
	struct bound bound = bindings_find(entries, target);
	struct intent intent;

	return bound.count &&
	       (!intent_read_detail(call->detail, &arena, &intent) || facts_omit_acts(call) ||
	        bindings_weigh(&bound, &intent).ruling != RULING_ALLOW);
}

static void mark_entries(struct unused *unused, const struct sandbox *sandbox,
                         const struct target *target)
{
	struct bound bound = bindings_find(sandbox->bindings, target);

	for (size_t i = 0; i < bound.count; i++)
		mark_rule(unused, sandbox, bound.bindings[i]->rule);
}

static void mark_writes(struct unused *unused, const struct sandbox *sandbox,
                        const struct audit_entry *call, const struct target *target)
{
	for (size_t i = 0; facts_is_request(call) && i < sandbox->use_count; i++) {
		const struct service_use *use = sandbox->uses[i];
		if (use->writes && !is_marked(unused, sandbox, &use->writes) &&
		    exceeds_reading(use->service, call, target))
			mark(unused, sandbox, &use->writes);
	}
}

/* Also marks a service that gives the secret its destinations, and the other AWS credentials. */
static void mark_secret(struct unused *unused, const struct sandbox *sandbox,
                        const struct secret_spec *secret)
{
	const struct secret_spec *all = unused->policy->secrets;
	bool is_aws = aws_part_of(secret->name) != AWS_PART_COUNT;

	if (is_marked(unused, sandbox, &all[secret->index]))
		return;
	mark(unused, sandbox, &all[secret->index]);
	for (size_t i = 0; is_aws && i < sandbox->secret_count; i++)
		if (aws_part_of(sandbox->secrets[i]->name) != AWS_PART_COUNT)
			mark(unused, sandbox, &all[sandbox->secrets[i]->index]);
	for (size_t i = 0; !secret->has_own_to && i < sandbox->use_count; i++)
		if (sandbox->uses[i]->mirror_count &&
		    service_find_secret(sandbox->uses[i]->service, secret->name))
			mark(unused, sandbox, sandbox->uses[i]);
}

static void add_to_sandbox(struct unused *unused, const struct sandbox *sandbox,
                           const struct audit_entry *call, const struct target *target)
{
	struct judgement judgement = rejudge(sandbox, call);

	/* A grant replaces a rule, but the call still needs its secrets. */
	if (judgement.kind == JUDGED_DENY && !call->grant.length)
		return;
	if (judgement.rule)
		mark_rule(unused, sandbox, judgement.rule);
	if (judgement.binding)
		mark_entries(unused, sandbox, target);
	mark_writes(unused, sandbox, call, target);
	for (size_t i = 0; i < call->secrets.count; i++) {
		const struct secret_spec *secret = rejudge_secret(sandbox, call->secrets.items[i]);
		if (secret && policy_secret_scope(secret, target) != SCOPE_ELSEWHERE)
			mark_secret(unused, sandbox, secret);
	}
}

void unused_add(struct unused *unused, const struct audit_entry *call)
{
	struct sandbox_names sandboxes = rejudge_sandboxes(call);
	struct target target;

	if (!rejudge_target(call, &target))
		return;
	for (size_t i = 0; i < sandboxes.count; i++) {
		const struct sandbox *sandbox = policy_sandbox(unused->policy, sandboxes.names[i]);
		if (sandbox)
			add_to_sandbox(unused, sandbox, call, &target);
	}
}

static bool has_use(const struct sandbox *sandbox, const void *use)
{
	for (size_t i = 0; i < sandbox->use_count; i++)
		if (sandbox->uses[i] == use)
			return true;
	return false;
}

static bool has_secret(const struct sandbox *sandbox, const void *secret)
{
	return rejudge_secret(sandbox, slice_of(((const struct secret_spec *)secret)->name)) != NULL;
}

static bool has_entries(const struct sandbox *sandbox, const void *set)
{
	for (size_t i = 0; i < sandbox->bindings.count; i++)
		if (sandbox->bindings.sets[i] == set)
			return true;
	return false;
}

static bool is_inherited(const struct sandbox *sandbox, const void *part,
                         bool (*has)(const struct sandbox *sandbox, const void *part))
{
	for (size_t i = 0; i < sandbox->extended_count; i++)
		if (has(sandbox->extended[i], part))
			return true;
	return false;
}

struct listing {
	struct unused *unused;
	const struct sandbox *sandbox;
	unused_callback *callback;
	void *context;
};

static void list_unless_marked(const struct listing *listing, const void *part,
                               struct unused_item item)
{
	item.sandbox = listing->sandbox;
	if (!is_marked(listing->unused, listing->sandbox, part))
		listing->callback(&item, listing->context);
}

static void list_use(const struct listing *listing, const struct service_use *use)
{
	struct unused_item item = {.kind = "service", .text = use->text, .source = use->source};
	const char *mirror = strchr(use->text, '@');

	if (use->writes && is_marked(listing->unused, listing->sandbox, use))
		item.instead =
			arena_format(&listing->unused->arena, "%s%s", use->service->name, mirror ? mirror : "");
	list_unless_marked(listing, use->writes ? (const void *)&use->writes : use, item);
}

static void list_secret(const struct listing *listing, const struct secret_spec *secret)
{
	list_unless_marked(
		listing, secret,
		(struct unused_item){.kind = "secret", .text = secret->name, .source = secret->source});
}

static bool is_any_rule(const struct rule *candidate, const void *entry)
{
	(void)candidate;
	(void)entry;
	return true;
}

static bool shares_place(const struct rule *candidate, const void *context)
{
	const struct rule *entry = context;

	return candidate != entry && (slice_equal(candidate->path, entry->path) ||
	                              slice_has(candidate->path, '*') || slice_has(entry->path, '*'));
}

static bool is_of_entries(const struct sandbox *sandbox, const struct rule_set *rules)
{
	for (size_t i = 0; i < sandbox->bindings.count; i++)
		if (sandbox->bindings.sets[i]->allow == rules)
			return true;
	return false;
}

/* Whether a mode, a rule or another entry might let pass what this entry refuses. */
static bool narrows(const struct sandbox *sandbox, const struct binding *entry)
{
	for (size_t i = 0; i < sandbox->allow.count; i++) {
		const struct rule_set *rules = sandbox->allow.sets[i];
		if (rule_set_find_overlapping(rules, entry->rule,
		                              is_of_entries(sandbox, rules) ? shares_place : is_any_rule))
			return true;
	}
	return sandbox->mode != MODE_ENFORCE;
}

static void list_entry(const struct listing *listing, const struct binding_set *set,
                       const struct binding *entry)
{
	const struct policy *policy = listing->sandbox->policy;
	const char *kind = entry->spec->key;

	if (entry->rank != BINDING_OF_SANDBOX)
		return;
	for (size_t i = 0; i < policy->sandbox_count; i++)
		if (has_entries(&policy->sandboxes[i], set) && narrows(&policy->sandboxes[i], entry))
			return;
	list_unless_marked(listing, entry->rule,
	                   (struct unused_item){.kind = kind,
	                                        .text = entry->rule->text + strlen(kind) + strlen(" "),
	                                        .source = entry->rule->source});
}

static void list_entries(const struct listing *listing, const struct binding_set *set)
{
	if (is_inherited(listing->sandbox, set, has_entries))
		return;
	for (size_t i = 0; i < set->count; i++)
		list_entry(listing, set, &set->bindings[i]);
}

static void list_sandbox(const struct listing *listing)
{
	const struct sandbox *sandbox = listing->sandbox;

	for (size_t i = 0; i < sandbox->use_count; i++)
		if (!is_inherited(sandbox, sandbox->uses[i], has_use))
			list_use(listing, sandbox->uses[i]);
	for (size_t i = 0; sandbox->own_allow && i < sandbox->own_allow->count; i++) {
		const struct rule *rule = &sandbox->own_allow->rules[i];
		list_unless_marked(
			listing, rule,
			(struct unused_item){.kind = "rule", .text = rule->text, .source = rule->source});
	}
	for (size_t i = 0; i < sandbox->bindings.count; i++)
		list_entries(listing, sandbox->bindings.sets[i]);
	for (size_t i = 0; i < sandbox->secret_count; i++)
		if (!is_inherited(sandbox, sandbox->secrets[i], has_secret))
			list_secret(listing, &sandbox->policy->secrets[sandbox->secrets[i]->index]);
}

void unused_list(struct unused *unused, unused_callback *callback, void *context)
{
	const struct policy *policy = unused->policy;
	bool *held = ARENA_NEW(&unused->arena, bool, policy->secret_count);

	for (size_t i = 0; i < policy->sandbox_count; i++) {
		const struct sandbox *sandbox = &policy->sandboxes[i];
		list_sandbox(&(struct listing){unused, sandbox, callback, context});
		for (size_t j = 0; j < sandbox->secret_count; j++)
			held[sandbox->secrets[j]->index] = true;
	}
	for (size_t i = 0; i < policy->secret_count; i++)
		if (!held[i])
			list_secret(&(struct listing){unused, NULL, callback, context}, &policy->secrets[i]);
}

void unused_release(struct unused *unused)
{
	table_release(&unused->marks);
	arena_release(&unused->arena);
}
