#include "policy/rules/rule_set.h"

#include "base/hash.h"
#include "policy/net/path.h"
#include "policy/rules/trie.h"

/* The rules with one host pattern, scheme and port. */
struct origin_rules {
	const struct rule *narrowest;
	const struct rule *unlimited; /* the narrowest rule that covers every request */
	struct trie *any_path, *paths;
	struct origin_rules *next; /* on the same port */
};

struct rule_link {
	const struct rule *rule;
	struct rule_link *next;
};

/* The rules with one host pattern. */
struct host_rules {
	struct table by_port; /* of struct origin_rules */
	struct rule_link *rules;
	bool has_path;
};

/* Steps to the next subset of the flags in `choices`. Returns false after the empty subset. */
static bool next_choice(unsigned *choice, unsigned choices)
{
	*choice = (*choice - 1) & choices;
	return *choice != choices;
}

static struct origin_rules *add_origin_rules(struct store *store, struct host_rules *host_rules,
                                             const struct rule *rule)
{
	struct origin_rules *first = table_get(&host_rules->by_port, KEY_OF(rule->port)), *group;

	for (group = first; group; group = group->next)
		if (group->narrowest->scheme == rule->scheme &&
		    group->narrowest->any_scheme == rule->any_scheme)
			return group;
	group = STORE_NEW(store, struct origin_rules);
	group->next = first;
	store_put(store, &host_rules->by_port, KEY_OF(rule->port), group);
	return group;
}

static struct host_rules *add_host_rules(struct store *store, struct rule_set *set,
                                         const struct rule *rule)
{
	struct host_rules *host_rules = pattern_map_get(&set->hosts, rule->reach, rule->host);
	struct rule_link *link = STORE_NEW(store, struct rule_link);

	if (!host_rules) {
		host_rules = STORE_NEW(store, struct host_rules);
		pattern_map_put(store, &set->hosts, rule->reach, rule->host, host_rules);
	}
	*link = (struct rule_link){rule, host_rules->rules};
	host_rules->rules = link;
	host_rules->has_path |= rule->path.length > 0;
	return host_rules;
}

static uint64_t bit_of(struct slice name)
{
	return UINT64_C(1) << hash_bytes(name) % 64;
}

static struct slice last_two_labels(struct slice name)
{
	size_t start = name.length;

	for (unsigned dots = 0; start; start--)
		if (name.data[start - 1] == '.' && ++dots == 2)
			break;
	return slice_skip(name, start);
}

uint64_t rule_set_host_bits(struct slice host)
{
	return bit_of(host) | bit_of(last_two_labels(host));
}

static uint64_t bits_of_rule(const struct rule *rule)
{
	if (rule->reach == RULE_EXACT)
		return bit_of(rule->host);
	if (rule->reach == RULE_BELOW && slice_has(rule->host, '.'))
		return bit_of(last_two_labels(rule->host));
	return UINT64_MAX;
}

static void add_rule(struct store *store, struct rule_set *set, const struct rule *rule)
{
	struct origin_rules *group = add_origin_rules(store, add_host_rules(store, set, rule), rule);

	set->host_bits |= bits_of_rule(rule);
	set->has_tunnel |= scheme_is_tunnel(rule->scheme);
	set->limits_requests |= rule_limits_requests(rule);
	group->narrowest = rule_narrower(group->narrowest, rule);
	if (!rule_limits_requests(rule)) {
		group->unlimited = rule_narrower(group->unlimited, rule);
	} else if (!rule_limits_paths(rule)) {
		trie_add(store, &group->any_path, rule, PATH_EXACT);
	} else if (!rule_use_stops(set->use)) {
		trie_add(store, &group->paths, rule, PATH_EXACT);
	} else {
		unsigned choices = path_choices(rule->path) & (PATH_DEEP | PATH_SPLIT), choice = choices;
		do
			trie_add(store, &group->paths, rule, PATH_LOOSE | choice);
		while (next_choice(&choice, choices));
	}
}

struct rule_set *rule_set_new(struct store *store, enum rule_use use, const struct rule *rules,
                              size_t count)
{
	struct rule_set *set = STORE_NEW(store, struct rule_set);

	*set = (struct rule_set){.use = use, .rules = rules, .count = count};
	for (size_t i = 0; i < count; i++)
		add_rule(store, set, &rules[i]);
	return set;
}

/* Iterates over the host patterns that cover a host, in every set. */
struct host_cursor {
	struct rule_sets sets;
	const struct host *host;
	const struct rule_set *set;
	struct pattern_cursor patterns;
};

static const struct host_rules *next_host_rules(struct host_cursor *cursor)
{
	for (;;) {
		const struct host_rules *host_rules =
			cursor->set ? pattern_map_next(&cursor->set->hosts, &cursor->patterns) : NULL;
		if (host_rules || cursor->sets.count == 0)
			return host_rules;
		cursor->set = cursor->sets.sets[--cursor->sets.count];
		cursor->patterns = pattern_cursor_at(cursor->host);
		cursor->patterns.skips_any &= !rule_use_stops(cursor->set->use);
	}
}

typedef const struct rule *rule_picker(const struct origin_rules *, const struct rule_query *,
                                       const struct rule *after);

/* Calls `pick` on each group of rules that covers the origin, and returns the narrowest result. */
static const struct rule *search(struct rule_sets sets, const struct rule_query *query,
                                 const struct rule *after, rule_picker *pick)
{
	const struct origin *origin = query->origin;
	struct host_cursor cursor = {.sets = sets, .host = &origin->host};
	const uint16_t ports[] = {origin->port, 0};
	const struct rule *best = NULL;

	for (const struct host_rules *host_rules; (host_rules = next_host_rules(&cursor));) {
		size_t port_count = rule_use_stops(cursor.set->use) ? 2 : 1;
		for (size_t i = 0; i < port_count; i++) {
			const struct origin_rules *group = table_get(&host_rules->by_port, KEY_OF(ports[i]));
			for (; group; group = group->next)
				if (rule_covers_scheme_and_port(group->narrowest, origin->scheme, origin->port))
					best = rule_narrower(best, pick(group, query, after));
		}
	}
	return best;
}

/* A deny or ask rule matches if any way of decoding the path gives a path that the rule names. */
static const struct rule *match_path(const struct origin_rules *group,
                                     const struct rule_query *query, const struct rule *after)
{
	SCOPED(path_form_release) struct path_form form = {0};
	bool is_loose = rule_use_stops(group->narrowest->use);
	unsigned choices = is_loose ? path_choices(query->path) : 0, choice = choices;
	const struct rule *best = NULL;

	do {
		struct slice segments =
			path_read(&form, query->path, is_loose ? PATH_LOOSE | choice : PATH_EXACT);
		best = rule_narrower(
			best, trie_match(group->paths, segments, query->method, query->any_case, after));
	} while (next_choice(&choice, choices));
	return best;
}

static const struct rule *pick_match(const struct origin_rules *group,
                                     const struct rule_query *query, const struct rule *after)
{
	const struct rule *best = rule_is_after(group->unlimited, after) ? group->unlimited : NULL;

	if (group->any_path)
		best = rule_narrower(
			best, trie_match(group->any_path, SLICE(""), query->method, query->any_case, after));
	if (group->paths && !query->is_ambiguous)
		best = rule_narrower(best, match_path(group, query, after));
	return best;
}

static const struct rule *pick_any(const struct origin_rules *group, const struct rule_query *query,
                                   const struct rule *after)
{
	(void)query;
	(void)after;
	return group->narrowest;
}

static const struct rule *pick_unlimited(const struct origin_rules *group,
                                         const struct rule_query *query, const struct rule *after)
{
	(void)query;
	(void)after;
	return group->unlimited;
}

static bool is_excepted(const struct rule_set *set, struct rule_query query)
{
	struct rule_sets except = {&set->except, 1};

	query.any_case = true;
	return set->except &&
	       (search(except, &query, NULL, pick_match) ||
	        (query.is_ambiguous && rule_sets_have_path(except, &query.origin->host)));
}

const struct rule *rule_set_next_match(const struct rule_set *set, const struct rule_query *query,
                                       const struct rule *after)
{
	const struct rule *rule = search((struct rule_sets){&set, 1}, query, after, pick_match);

	return rule && !is_excepted(set, *query) ? rule : NULL;
}

const struct rule *rule_sets_match(struct rule_sets sets, const struct rule_query *query)
{
	const struct rule *best = NULL;

	for (size_t i = 0; i < sets.count; i++)
		best = rule_narrower(best, rule_set_next_match(sets.sets[i], query, NULL));
	return best;
}

const struct rule *rule_sets_touch(struct rule_sets sets, const struct origin *origin)
{
	return search(sets, &(struct rule_query){.origin = origin}, NULL, pick_any);
}

const struct rule *rule_sets_cover(struct rule_sets sets, const struct origin *origin)
{
	return search(sets, &(struct rule_query){.origin = origin}, NULL, pick_unlimited);
}

bool rule_sets_have_path(struct rule_sets sets, const struct host *host)
{
	struct host_cursor cursor = {.sets = sets, .host = host};

	for (const struct host_rules *host_rules; (host_rules = next_host_rules(&cursor));)
		if (host_rules->has_path)
			return true;
	return false;
}

bool rule_set_names_host(const struct rule_set *set, const struct host *host)
{
	return pattern_map_get(&set->hosts, RULE_EXACT, host_slice(host)) ||
	       next_host_rules(&(struct host_cursor){.sets = {&set, 1}, .host = host});
}

bool rule_sets_any_on_host(struct rule_sets sets, const struct host *host, rule_test *test,
                           const void *context)
{
	struct host_cursor cursor = {.sets = sets, .host = host};
	const struct origin_rules *group;

	for (const struct host_rules *host_rules; (host_rules = next_host_rules(&cursor));)
		TABLE_EACH (group, &host_rules->by_port)
			for (; group; group = group->next)
				if (test(group->narrowest, context))
					return true;
	return false;
}

const struct rule *rule_set_find_covering(const struct rule_set *set, const struct rule *rule,
                                          rule_test *test)
{
	struct pattern_cursor cursor = {.reach = rule->reach, .name = rule->host};

	for (const struct host_rules *host_rules;
	     (host_rules = pattern_map_next(&set->hosts, &cursor));)
		for (const struct rule_link *link = host_rules->rules; link; link = link->next)
			if (rule_covers_hosts(link->rule, rule) && test(link->rule, rule))
				return link->rule;
	return NULL;
}

const struct rule *rule_set_find_overlapping(const struct rule_set *set, const struct rule *rule,
                                             rule_test *test)
{
	const struct rule *found = rule_set_find_covering(set, rule, test);

	/* The index finds only wider patterns, so the rules below a wildcard need a linear scan. */
	for (size_t i = 0; !found && rule->reach != RULE_EXACT && i < set->count; i++)
		if (rule_covers_hosts(rule, &set->rules[i]) && test(&set->rules[i], rule))
			found = &set->rules[i];
	return found;
}
