#include "policy/rules/rule_set.h"

#include "base/hash.h"
#include "policy/net/path.h"
#include "policy/rules/trie.h"

/* The rules with one host pattern, scheme and port. */
struct service {
	const struct rule *narrowest;
	const struct rule *whole; /* the narrowest that covers every request */
	struct trie *any_path, *paths;
	struct service *next; /* on the same port */
};

struct member {
	const struct rule *rule;
	struct member *next;
};

/* The rules with one host pattern. */
struct site {
	struct table services; /* by port */
	struct member *members;
	bool has_path;
};

/* Counts down through every combination of the flags in `choices`, and ends at none. */
static bool next_choice(unsigned *choice, unsigned choices)
{
	*choice = (*choice - 1) & choices;
	return *choice != choices;
}

static struct service *add_service(struct store *store, struct site *site, const struct rule *rule)
{
	struct service *first = table_get(&site->services, KEY_OF(rule->port)), *service;

	for (service = first; service; service = service->next)
		if (service->narrowest->scheme == rule->scheme &&
		    service->narrowest->any_scheme == rule->any_scheme)
			return service;
	service = STORE_NEW(store, struct service);
	service->next = first;
	store_put(store, &site->services, KEY_OF(rule->port), service);
	return service;
}

static struct site *add_site(struct store *store, struct rule_set *set, const struct rule *rule)
{
	struct site *site = pattern_map_get(&set->hosts, rule->reach, rule->host);
	struct member *member = STORE_NEW(store, struct member);

	if (!site) {
		site = STORE_NEW(store, struct site);
		pattern_map_put(store, &set->hosts, rule->reach, rule->host, site);
	}
	*member = (struct member){rule, site->members};
	site->members = member;
	site->has_path |= rule->path.length > 0;
	return site;
}

uint64_t rule_set_host_bit(struct slice host)
{
	return UINT64_C(1) << hash_bytes(host) % 64;
}

static void add_rule(struct store *store, struct rule_set *set, const struct rule *rule)
{
	struct service *service = add_service(store, add_site(store, set, rule), rule);

	set->host_bits |= rule->reach == RULE_EXACT ? rule_set_host_bit(rule->host) : UINT64_MAX;
	set->has_tunnel |= scheme_is_tunnel(rule->scheme);
	set->limits_requests |= rule_limits_requests(rule);
	service->narrowest = rule_narrower(service->narrowest, rule);
	if (!rule_limits_requests(rule)) {
		service->whole = rule_narrower(service->whole, rule);
	} else if (!rule_limits_paths(rule)) {
		trie_add(store, &service->any_path, rule, PATH_EXACT);
	} else if (!rule_use_stops(set->use)) {
		trie_add(store, &service->paths, rule, PATH_EXACT);
	} else {
		unsigned choices = path_choices(rule->path) & (PATH_DEEP | PATH_SPLIT), choice = choices;
		do
			trie_add(store, &service->paths, rule, PATH_LOOSE | choice);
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

/* Walks the sites that cover a host, through every set. */
struct site_cursor {
	struct rule_sets sets;
	const struct host *host;
	const struct rule_set *set;
	struct pattern_cursor patterns;
};

static const struct site *next_site(struct site_cursor *cursor)
{
	for (;;) {
		const struct site *site =
			cursor->set ? pattern_map_next(&cursor->set->hosts, &cursor->patterns) : NULL;
		if (site || cursor->sets.count == 0)
			return site;
		cursor->set = cursor->sets.sets[--cursor->sets.count];
		cursor->patterns = pattern_cursor_at(cursor->host);
		cursor->patterns.skips_any &= !rule_use_stops(cursor->set->use);
	}
}

typedef const struct rule *service_pick(const struct service *, const struct rule_query *,
                                        const struct rule *after);

/* The narrowest of what `pick` gives for each service that covers the query's origin. */
static const struct rule *search(struct rule_sets sets, const struct rule_query *query,
                                 const struct rule *after, service_pick *pick)
{
	const struct origin *origin = query->origin;
	struct site_cursor cursor = {.sets = sets, .host = &origin->host};
	const uint16_t ports[] = {origin->port, 0};
	const struct rule *best = NULL;

	for (const struct site *site; (site = next_site(&cursor));) {
		size_t port_count = rule_use_stops(cursor.set->use) ? 2 : 1;
		for (size_t i = 0; i < port_count; i++) {
			const struct service *service = table_get(&site->services, KEY_OF(ports[i]));
			for (; service; service = service->next)
				if (rule_covers_service(service->narrowest, origin->scheme, origin->port))
					best = rule_narrower(best, pick(service, query, after));
		}
	}
	return best;
}

/* A deny or ask rule holds if any origin could read the path as one that it names. */
static const struct rule *match_path(const struct service *service, const struct rule_query *query,
                                     const struct rule *after)
{
	SCOPED(path_form_release) struct path_form form = {0};
	bool is_loose = rule_use_stops(service->narrowest->use);
	unsigned choices = is_loose ? path_choices(query->path) : 0, choice = choices;
	const struct rule *best = NULL;

	do {
		struct slice segments =
			path_read(&form, query->path, is_loose ? PATH_LOOSE | choice : PATH_EXACT);
		best = rule_narrower(
			best, trie_match(service->paths, segments, query->method, query->any_case, after));
	} while (next_choice(&choice, choices));
	return best;
}

static const struct rule *pick_match(const struct service *service, const struct rule_query *query,
                                     const struct rule *after)
{
	const struct rule *best = rule_is_after(service->whole, after) ? service->whole : NULL;

	if (service->any_path)
		best = rule_narrower(
			best, trie_match(service->any_path, SLICE(""), query->method, query->any_case, after));
	if (service->paths && !query->is_ambiguous)
		best = rule_narrower(best, match_path(service, query, after));
	return best;
}

static const struct rule *pick_any(const struct service *service, const struct rule_query *query,
                                   const struct rule *after)
{
	(void)query;
	(void)after;
	return service->narrowest;
}

static const struct rule *pick_whole(const struct service *service, const struct rule_query *query,
                                     const struct rule *after)
{
	(void)query;
	(void)after;
	return service->whole;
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
	return search(sets, &(struct rule_query){.origin = origin}, NULL, pick_whole);
}

bool rule_sets_have_path(struct rule_sets sets, const struct host *host)
{
	struct site_cursor cursor = {.sets = sets, .host = host};

	for (const struct site *site; (site = next_site(&cursor));)
		if (site->has_path)
			return true;
	return false;
}

bool rule_sets_have_service(struct rule_sets sets, const struct host *host, rule_test *test,
                            const void *context)
{
	struct site_cursor cursor = {.sets = sets, .host = host};
	const struct service *service;

	for (const struct site *site; (site = next_site(&cursor));)
		TABLE_EACH (service, &site->services)
			for (; service; service = service->next)
				if (test(service->narrowest, context))
					return true;
	return false;
}

const struct rule *rule_set_find_covering(const struct rule_set *set, const struct rule *rule,
                                          rule_test *test)
{
	struct pattern_cursor cursor = {.reach = rule->reach, .name = rule->host};

	for (const struct site *site; (site = pattern_map_next(&set->hosts, &cursor));)
		for (const struct member *member = site->members; member; member = member->next)
			if (rule_covers_hosts(member->rule, rule) && test(member->rule, rule))
				return member->rule;
	return NULL;
}

const struct rule *rule_set_find_overlapping(const struct rule_set *set, const struct rule *rule,
                                             rule_test *test)
{
	const struct rule *found = rule_set_find_covering(set, rule, test);

	/* The index leads only to wider patterns, so what lies below a wildcard takes a scan. */
	for (size_t i = 0; !found && rule->reach != RULE_EXACT && i < set->count; i++)
		if (rule_covers_hosts(rule, &set->rules[i]) && test(&set->rules[i], rule))
			found = &set->rules[i];
	return found;
}
