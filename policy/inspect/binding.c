#include "policy/inspect/binding.h"

#include "policy/inspect/git_route.h"
#include "policy/net/path.h"

static const struct binding *binding_of(const struct binding_set *set, const struct rule *rule)
{
	uintptr_t key = (uintptr_t)rule;

	return rule ? table_get(&set->by_rule, KEY_OF(key)) : NULL;
}

/* An entry that covers a call. */
struct candidate {
	const struct binding *binding;
	const struct binding_set *set;
	/* The call is to the endpoint itself, or to one of git's routes in the repository. */
	bool is_exact;
};

struct candidates {
	struct candidate items[BOUND_MAX];
	size_t count;
	bool overflowed;
};

static void add_candidate(struct candidates *found, struct candidate candidate)
{
	for (size_t i = 0; i < found->count; i++)
		if (found->items[i].binding == candidate.binding)
			return;
	if (found->count == BOUND_MAX)
		found->overflowed = true;
	else
		found->items[found->count++] = candidate;
}

/* Adds each entry whose repository or endpoint matches. False if there is none. */
static bool add_matches(struct candidates *found, struct binding_sets sets, bool is_repo,
                        const struct origin *origin, struct slice path)
{
	const struct rule_query query = {.origin = origin, .path = path};
	bool has_match = false;

	for (size_t i = 0; i < sets.count; i++) {
		const struct binding_set *set = sets.sets[i];
		const struct rule_set *rules = is_repo ? set->repos : set->endpoints;
		for (const struct rule *rule = NULL; (rule = rule_set_next_match(rules, &query, rule));) {
			const struct binding *binding = binding_of(set, rule);
			if (sets.is_in_ask_mode && binding->in_ask_mode)
				binding = binding->in_ask_mode;
			add_candidate(found, (struct candidate){binding, set, false});
			has_match = true;
		}
	}
	return has_match;
}

static const struct binding *touch(struct binding_sets sets, bool is_repo,
                                   const struct origin *origin)
{
	const struct binding *found = NULL;

	for (size_t i = 0; !found && i < sets.count; i++) {
		const struct binding_set *set = sets.sets[i];
		struct rule_sets rules = {is_repo ? &set->repos : &set->endpoints, 1};
		found = binding_of(set, rule_sets_touch(rules, origin));
	}
	return found;
}

/* Whether every server reads the path the same way, apart from letter case and a final slash. */
static bool is_plain(struct slice path)
{
	SCOPED(path_form_release) struct path_form form = {0};
	struct slice segments = path_read(&form, path, PATH_EXACT);

	return !slice_has(segments, '%') && !slice_has(segments, '/') && !slice_has(segments, ';') &&
	       !git_path_has_double(path);
}

static bool add_repos_as(struct candidates *found, struct binding_sets sets,
                         const struct target *target, struct slice path, unsigned reading)
{
	SCOPED(buffer_release) struct buffer read = buffer_growing(path.length + 1);
	size_t first = found->count;

	git_path_read(&read, path, reading);

	struct slice repo = buffer_slice(&read);
	if (target->override.length == 0 && git_route_take(&repo, target->method) &&
	    add_matches(found, sets, true, &target->origin, repo)) {
		for (size_t i = first; i < found->count; i++)
			found->items[i].is_exact = true;
		return true;
	}
	for (size_t cursor = 0; git_next_repo(buffer_slice(&read), &cursor, &repo);)
		if (add_matches(found, sets, true, &target->origin, repo))
			return true;
	return false;
}

static void add_repos(struct candidates *found, struct binding_sets sets,
                      const struct target *target, struct slice path)
{
	unsigned choices = path_choices(path), choice = 0;

	/* Counts up through every combination of the flags. */
	while (!add_repos_as(found, sets, target, path, choice) &&
	       (choice = (choice - choices) & choices))
		continue;
}

/*
 * A server may also answer below an endpoint, or with ".json" after it. An entry restricts calls to
 * those paths, but allows only the endpoint itself.
 */
static bool is_the_endpoint(const struct binding *binding, struct slice path)
{
	SCOPED(path_form_release) struct path_form form = {0};
	struct slice sent = path_read(&form, path, PATH_LOOSE), segment, last = {0}, last_sent = {0};
	struct slice written = slice_skip(binding->pattern->path, 1);

	while (slice_cut(&sent, '\0', &segment)) {
		if (written.length == 0)
			return false;
		slice_cut(&written, '/', &last);
		last_sent = segment;
	}
	return slice_has(last, '*') || slice_equal(last, last_sent);
}

static bool is_same_place(const struct rule *a, const struct rule *b)
{
	return a->reach == b->reach && slice_equal(a->host, b->host) && slice_equal(a->path, b->path);
}

static bool inherits(const struct binding_set *set, const struct binding_set *other)
{
	for (size_t i = 0; set->inherited && set->inherited->sets[i] != set; i++)
		if (set->inherited->sets[i] == other)
			return true;
	return false;
}

static bool is_write_form_of(const struct binding *a, const struct binding *b)
{
	return a->service == b->service && a->rank == BINDING_OF_WRITE_SERVICE &&
	       b->rank == BINDING_OF_SERVICE;
}

/* Whether `a` judges the call in the place of `b`. If neither replaces the other, both apply. */
typedef bool replacement(const struct candidate *a, const struct candidate *b, uint16_t port);

static bool replaces_same_kind(const struct candidate *a, const struct candidate *b, uint16_t port)
{
	const struct binding *x = a->binding, *y = b->binding;

	if (x->kind != y->kind)
		return false;
	if (x->spec->only_checks)
		return is_write_form_of(x, y);
	if (!is_same_place(x->pattern, y->pattern))
		return rule_compare_width(x->pattern, y->pattern) < 0;
	if ((x->rule->port == port) != (y->rule->port == port))
		return x->rule->port == port;
	if (x->rank != BINDING_OF_SANDBOX)
		return is_write_form_of(x, y);
	return y->rank != BINDING_OF_SANDBOX || inherits(a->set, b->set);
}

/* An entry binds the paths below its endpoint only while no other entry claims them. */
static bool replaces_other_kind(const struct candidate *a, const struct candidate *b, uint16_t port)
{
	(void)port;
	return a->binding->kind != b->binding->kind && !b->is_exact &&
	       (a->is_exact || rule_compare_width(a->binding->pattern, b->binding->pattern) < 0);
}

/* Neither relation has a cycle, so at least one candidate stays. */
static void drop_replaced(struct candidates *found, replacement *replaces, uint16_t port)
{
	const struct candidates all = *found;

	found->count = 0;
	for (size_t i = 0; i < all.count; i++) {
		bool stays = true;
		for (size_t j = 0; j < all.count && stays; j++)
			stays = !replaces(&all.items[j], &all.items[i], port);
		if (stays)
			found->items[found->count++] = all.items[i];
	}
}

/* Records name the first entry, so which one is first must not depend on the order of any list. */
static void add_binding(struct bound *bound, const struct binding *binding)
{
	const struct binding *first = bound->count ? bound->bindings[0] : binding;
	int order = rule_compare_width(binding->pattern, first->pattern);
	bool is_first = order ? order < 0 : strcmp(binding->rule->source, first->rule->source) < 0;

	bound->bindings[bound->count++] = is_first ? first : binding;
	bound->bindings[0] = is_first ? binding : first;
}

static bool allows_route(const struct candidate *candidate, const struct target *target)
{
	const struct binding *binding = candidate->binding;

	return candidate->is_exact && !binding->spec->only_checks &&
	       rule_covers_scheme_and_port(binding->rule, target->origin.scheme, target->origin.port) &&
	       rule_covers_method(binding->rule, target->method, false);
}

static struct bound bound_by(const struct candidates *found, const struct target *target)
{
	struct bound bound = {.reason = REASON_NONE};

	for (size_t i = 0; i < found->count; i++) {
		const struct candidate *candidate = &found->items[i];
		const struct binding *binding = candidate->binding;
		/* The prompts of a service's -write form exist only to replace those of its plain form. */
		if (binding->spec->only_checks && binding->rank == BINDING_OF_WRITE_SERVICE)
			continue;
		add_binding(&bound, binding);
		if (allows_route(candidate, target))
			bound.allowing = rule_narrower(bound.allowing, binding->rule);
		if (binding->spec->is_repo && !candidate->is_exact)
			bound.reason = binding->spec->reason;
	}
	for (size_t i = 0; i < bound.count; i++) {
		/* One body cannot be two kinds of request. */
		if (bound.bindings[i]->kind != bound.bindings[0]->kind)
			bound.reason = bound.bindings[0]->spec->reason;
	}
	if (bound.count && !bound.bindings[0]->spec->only_checks && !is_plain(target->path))
		bound.reason = REASON_AMBIGUOUS_PATH;
	return bound;
}

static struct bound refuse_route(const struct binding *binding, enum reason reason)
{
	return (struct bound){.bindings = {binding}, .count = 1, .reason = reason};
}

static struct bound find_entries(struct binding_sets sets, const struct target *target)
{
	const struct origin *origin = &target->origin;
	const struct binding *endpoint = touch(sets, false, origin), *repo = touch(sets, true, origin);

	if (!endpoint && !repo)
		return (struct bound){.reason = REASON_NONE};

	SCOPED(path_variants_release) struct path_variants variants = {.path = target->path};
	bool is_ambiguous = path_is_ambiguous(target->path);
	struct candidates found = {0};

	if (is_ambiguous && !path_has_variants(target->path))
		return refuse_route(endpoint ? endpoint : repo, REASON_AMBIGUOUS_PATH);
	for (struct slice path; path_next_variant(&variants, &path);) {
		if (endpoint)
			add_matches(&found, sets, false, origin, path);
		if (repo)
			add_repos(&found, sets, target, path);
	}
	if (found.count && is_ambiguous)
		return refuse_route(found.items[0].binding, REASON_AMBIGUOUS_PATH);
	if (found.overflowed)
		return refuse_route(found.items[0].binding, REASON_TOO_LARGE);
	for (struct candidate *candidate = found.items; candidate < found.items + found.count;
	     candidate++)
		if (!candidate->binding->spec->is_repo)
			candidate->is_exact = is_the_endpoint(candidate->binding, target->path);
	drop_replaced(&found, replaces_same_kind, origin->port);
	drop_replaced(&found, replaces_other_kind, origin->port);
	return bound_by(&found, target);
}

static bool is_replaced(struct binding_sets sets, const struct binding_set *set)
{
	const struct binding *rule = set->content_rules;

	for (size_t i = 0; rule->spec->replaces_inherited && i < sets.count; i++)
		if (sets.sets[i]->content_rule_count && sets.sets[i]->content_rules->kind == rule->kind &&
		    inherits(sets.sets[i], set))
			return true;
	return false;
}

struct bound bindings_find(struct binding_sets sets, const struct target *target)
{
	bool is_tunnel = scheme_is_tunnel(target->origin.scheme);
	struct bound bound =
		is_tunnel ? (struct bound){.reason = REASON_NONE} : find_entries(sets, target);

	for (size_t i = 0; i < sets.count && bound.reason == REASON_NONE; i++) {
		const struct binding_set *set = sets.sets[i];
		for (size_t j = 0; j < set->content_rule_count; j++) {
			const struct binding *rule = &set->content_rules[j];
			if (!rule->spec->covers(rule, target) || is_replaced(sets, set))
				continue;
			if (is_tunnel || bound.count == BOUND_MAX)
				return refuse_route(rule, is_tunnel ? rule->spec->reason : REASON_TOO_LARGE);
			bound.bindings[bound.count++] = rule;
		}
	}
	return bound;
}
