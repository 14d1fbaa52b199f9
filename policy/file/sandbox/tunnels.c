#include "policy/file/sandbox/tunnels.h"

static bool is_hiding(const struct rule *candidate, const void *rule)
{
	return rule_is_hidden_by(rule, candidate);
}

/* Iterates over the smaller set, because the larger may be shared by thousands of sandboxes. */
static bool find_hidden(const struct rule_set *tunnels, const struct rule_set *others,
                        const struct rule **tunnel, const struct rule **hidden)
{
	bool by_tunnel = tunnels->count <= others->count;

	for (size_t i = 0; i < size_min(tunnels->count, others->count); i++) {
		if (by_tunnel) {
			*tunnel = &tunnels->rules[i];
			*hidden = scheme_is_tunnel((*tunnel)->scheme)
			              ? rule_set_find_overlapping(others, *tunnel, rule_is_hidden_by)
			              : NULL;
		} else {
			*hidden = &others->rules[i];
			*tunnel = rule_set_find_overlapping(tunnels, *hidden, is_hiding);
		}
		if (*tunnel && *hidden)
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
	if (!find_hidden(tunnels, others, &tunnel, &hidden)) {
		table_put(&loader->checked_sets, arena_copy(&loader->scratch, KEY_OF(key)), loader);
		return true;
	}
	error_write(
		loader->error,
		"in sandbox %s, the tunnel \"%s\" would hide calls from the rule \"%.300s\"%s%s at %s%s",
		sandbox->name, tunnel->text, hidden->text, secret ? " of the secret " : "",
		secret ? secret->name : "", hidden->source,
		hidden->port ? "" : ", which covers every port unless it names one");
	loader_write_place(loader, tunnel->line);
	return false;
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
