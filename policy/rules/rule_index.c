#include "policy/rules/rule_index.h"

#include "base/buffer.h"

#include <stdlib.h>

/*
 * The key has the host backwards, the reach, the port, the path's literal prefix and the path. So
 * the rules that one search has to try are those whose key starts with certain bytes.
 */
struct entry {
	struct slice key;
	const struct rule *rule;
};

struct rule_index {
	const struct rule_set *set;
	struct entry *entries;
};

static void add_backwards(struct buffer *key, struct slice host)
{
	for (size_t i = host.length; i--;)
		buffer_add_byte(key, host.data[i]);
}

static void start_key(struct buffer *key, enum rule_reach reach, struct slice host)
{
	buffer_truncate(key, 0);
	add_backwards(key, host);
	buffer_add_byte(key, '\0');
	buffer_add_byte(key, (char)reach);
}

static void add_path(struct buffer *key, struct slice path)
{
	buffer_add(key, rule_literal_prefix(path));
	buffer_add_byte(key, '\0');
	buffer_add(key, path);
	buffer_add_byte(key, '\0');
}

static int compare_keys(struct slice a, struct slice b)
{
	size_t shared = size_min(a.length, b.length);
	int order = a.data && b.data ? memcmp(a.data, b.data, shared) : 0;

	return order ? order : (a.length > b.length) - (a.length < b.length);
}

/* Of rules with the same key, the last in the set comes first. */
static int compare_entries(const void *first, const void *second)
{
	const struct entry *a = first, *b = second;
	int order = compare_keys(a->key, b->key);

	return order ? order : (a->rule < b->rule) - (a->rule > b->rule);
}

const struct rule_index *rule_index_of(const struct rule_set *set, struct table *cache,
                                       struct arena *arena)
{
	uintptr_t address = (uintptr_t)set;
	struct rule_index *index = table_get(cache, KEY_OF(address));

	if (index)
		return index;

	SCOPED(buffer_release) struct buffer key = buffer_growing(SIZE_MAX / 2);
	index = ARENA_NEW(arena, struct rule_index, 1);
	*index = (struct rule_index){set, ARENA_NEW(arena, struct entry, set->count)};
	for (size_t i = 0; i < set->count; i++) {
		const struct rule *rule = &set->rules[i];

		start_key(&key, rule->reach, rule->host);
		buffer_add_number(&key, rule->port, sizeof rule->port);
		add_path(&key, rule->path);
		index->entries[i] = (struct entry){arena_copy(arena, buffer_slice(&key)), rule};
	}
	qsort(index->entries, set->count, sizeof *index->entries, compare_entries);
	table_put(cache, arena_copy(arena, KEY_OF(address)), index);
	return index;
}

struct search {
	const struct rule_index *index;
	const struct rule *rule;
	rule_test *test;
	struct buffer key;
	bool is_below; /* the candidates' hosts are below the rule's, and not the other way round */
};

static void search_release(struct search *search)
{
	buffer_release(&search->key);
}

/* Returns the first rule that passes, among those whose key starts with the search's key. */
static const struct rule *try_key(struct search *search)
{
	const struct entry *entries = search->index->entries;
	const struct rule *rule = search->rule;
	struct slice key = buffer_slice(&search->key);
	size_t count = search->index->set->count, at = 0;

	for (size_t end = count; at < end;) {
		size_t middle = at + (end - at) / 2;
		if (compare_keys(entries[middle].key, key) < 0)
			at = middle + 1;
		else
			end = middle;
	}
	for (; at < count && slice_starts_with(entries[at].key, key); at++) {
		const struct rule *candidate = entries[at].rule;
		if ((search->is_below ? rule_covers_hosts(rule, candidate)
		                      : rule_covers_hosts(candidate, rule)) &&
		    search->test(candidate, rule))
			return candidate;
	}
	return NULL;
}

/* Searches one port of one host pattern, which the search's key names. It may extend the key. */
typedef const struct rule *port_search(struct search *search);

static const struct rule *try_shared_paths(struct search *search)
{
	struct slice prefix = rule_literal_prefix(search->rule->path);

	for (size_t i = 0; i < prefix.length; i++) {
		buffer_add_byte(&search->key, '\0');

		const struct rule *found = try_key(search);
		if (found)
			return found;
		buffer_truncate(&search->key, buffer_length(&search->key) - 1);
		buffer_add_byte(&search->key, prefix.data[i]);
	}
	return try_key(search);
}

static const struct rule *later(const struct rule *a, const struct rule *b)
{
	return !a || (b && b > a) ? b : a;
}

static const struct rule *try_path(struct search *search, struct slice path)
{
	size_t length = buffer_length(&search->key);

	add_path(&search->key, path);

	const struct rule *found = try_key(search);
	buffer_truncate(&search->key, length);
	return found;
}

static const struct rule *try_covering_paths(struct search *search)
{
	SCOPED(buffer_release) struct buffer folder = buffer_growing(SIZE_MAX / 2);
	struct slice path = search->rule->path;
	const struct rule *found = later(try_path(search, SLICE("")), try_path(search, path));

	for (size_t end = 0; end <= path.length; end++) {
		if (end && end < path.length && path.data[end] != '/')
			continue;
		buffer_truncate(&folder, 0);
		buffer_add(&folder, slice_head(path, end));
		buffer_add_text(&folder, "/**");
		found = later(found, try_path(search, buffer_slice(&folder)));
	}
	return found;
}

static const struct rule *try_pattern(struct search *search, enum rule_reach reach,
                                      struct slice host, port_search *try_port)
{
	const uint16_t ports[] = {search->rule->port, 0};
	const struct rule *found = NULL;

	if (!pattern_map_get(&search->index->set->hosts, reach, host))
		return NULL;
	for (size_t i = 0; i < COUNT_OF(ports); i++) {
		start_key(&search->key, reach, host);
		if (search->rule->port == 0)
			return try_key(search);
		buffer_add_number(&search->key, ports[i], sizeof *ports);
		found = later(found, try_port(search));
	}
	return found;
}

/* Tries the host patterns that cover the rule's, narrowest first. */
static const struct rule *try_covering_hosts(struct search *search, port_search *try_port)
{
	struct slice host = search->rule->host, label;
	const struct rule *found = try_pattern(search, search->rule->reach, host, try_port);

	while (!found && slice_cut(&host, '.', &label))
		found = try_pattern(search, RULE_BELOW, host, try_port);
	return found ? found : try_pattern(search, RULE_ANY_NAME, SLICE(""), try_port);
}

static bool overlaps(const struct rule_index *index, const struct rule *rule, rule_test *test,
                     port_search *try_port)
{
	SCOPED(search_release)
	struct search search = {index, rule, test, .key = buffer_growing(SIZE_MAX / 2)};

	if (try_covering_hosts(&search, try_port))
		return true;
	if (rule->reach == RULE_EXACT)
		return false;
	search.is_below = true;
	buffer_truncate(&search.key, 0);
	add_backwards(&search.key, rule->host);
	buffer_add_text(&search.key, rule->reach == RULE_BELOW ? "." : "");
	return try_key(&search);
}

bool rule_index_shares_host(const struct rule_index *index, const struct rule *rule,
                            rule_test *test)
{
	return overlaps(index, rule, test, try_key);
}

bool rule_index_may_share_path(const struct rule_index *index, const struct rule *rule,
                               rule_test *test)
{
	return overlaps(index, rule, test, try_shared_paths);
}

const struct rule *rule_index_find_covering(const struct rule_index *index, const struct rule *rule,
                                            rule_test *test)
{
	SCOPED(search_release)
	struct search search = {index, rule, test, .key = buffer_growing(SIZE_MAX / 2)};

	return try_covering_hosts(&search, try_covering_paths);
}
