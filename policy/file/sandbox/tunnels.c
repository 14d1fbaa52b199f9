#include "policy/file/sandbox/tunnels.h"

#include "policy/rules/rule_index.h"

static bool is_hiding(const struct rule *candidate, const void *rule)
{
	return rule_is_hidden_by(rule, candidate);
}

/* Iterates over the smaller set, because the larger may be shared by thousands of sandboxes. */
static bool find_hidden(struct loader *loader, const struct rule_set *tunnels,
                        const struct rule_set *others, const struct rule **tunnel,
                        const struct rule **hidden)
{
	bool by_tunnel = tunnels->count <= others->count;
	const struct rule_set *smaller = by_tunnel ? tunnels : others,
						  *larger = by_tunnel ? others : tunnels;
	const struct rule_index *index = rule_index_of(larger, &loader->rule_indexes, &loader->scratch);
	rule_test *test = by_tunnel ? rule_is_hidden_by : is_hiding;

	for (size_t i = 0; i < smaller->count; i++) {
		const struct rule *rule = &smaller->rules[i];
		if ((by_tunnel && !scheme_is_tunnel(rule->scheme)) ||
		    !rule_index_shares_host(index, rule, test))
			continue;

		const struct rule *other = rule_set_find_overlapping(larger, rule, test);
		*tunnel = by_tunnel ? rule : other;
		*hidden = by_tunnel ? other : rule;
		return true;
	}
	return false;
}

static bool check_pair(struct loader *loader, const struct sandbox *sandbox,
                       const struct rule_set *tunnels, const struct rule_set *others,
                       const struct secret_spec *secret)
{
	const uintptr_t key[] = {(uintptr_t)tunnels, (uintptr_t)others};
	const struct rule *tunnel, *hidden;

	if ((!secret && !others->limits_requests) || table_get(&loader->checked_sets, KEY_OF(key)))
		return true;
	if (!find_hidden(loader, tunnels, others, &tunnel, &hidden)) {
		table_put(&loader->checked_sets, arena_copy(&loader->scratch, KEY_OF(key)), loader);
		return true;
	}
	error_write(
		loader->error,
		"in sandbox %s, the tunnel \"%s\" would hide calls from the rule \"%.300s\"%s%s at %s%s",
		sandbox->name, tunnel->text, hidden->text, secret ? " of the secret " : "",
		secret ? secret->name : "", hidden->source,
		hidden->port ? "" : ", which covers every port unless it names one");

	const struct node place = {.line = tunnel->line};
	if (tunnel->line && strcmp(tunnel->source, loader_source(loader, &place)) == 0)
		return loader_place(loader, &place);
	return error_prefix(loader->error, "%s", tunnel->source);
}

static bool check_set(struct loader *loader, const struct sandbox *sandbox,
                      const struct rule_set *tunnels)
{
	const struct rule_sets lists[] = {sandbox->deny, sandbox->ask, sandbox->allow};

	for (size_t i = 0; i < sandbox->secret_count; i++)
		if (!check_pair(loader, sandbox, tunnels, sandbox->secrets[i]->to, sandbox->secrets[i]))
			return false;
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		for (size_t j = 0; j < lists[i].count; j++)
			if (!check_pair(loader, sandbox, tunnels, lists[i].sets[j], NULL))
				return false;
	for (size_t i = 0; i < sandbox->bindings.count; i++)
		if (!check_pair(loader, sandbox, tunnels, sandbox->bindings.sets[i]->repos, NULL) ||
		    !check_pair(loader, sandbox, tunnels, sandbox->bindings.sets[i]->endpoints, NULL))
			return false;
	return true;
}

bool tunnels_check(struct loader *loader, const struct sandbox *sandbox)
{
	const struct rule_sets lists[] = {sandbox->allow, sandbox->ask};

	for (size_t i = 0; i < COUNT_OF(lists); i++)
		for (size_t j = 0; j < lists[i].count; j++)
			if (lists[i].sets[j]->has_tunnel && !check_set(loader, sandbox, lists[i].sets[j]))
				return false;
	return true;
}
