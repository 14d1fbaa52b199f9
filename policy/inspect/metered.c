#include "policy/inspect/metered.h"

#include "base/text/word.h"
#include "policy/net/path.h"

const char *meter_kind_name(enum meter_kind kind)
{
	static const char *const names[METER_KIND_COUNT] = {
		[METER_ANTHROPIC] = "anthropic", [METER_OPENAI] = "openai", [METER_GEMINI] = "gemini",
		[METER_BEDROCK] = "bedrock",     [METER_FREE] = "free",     [METER_UNSEEN] = "unseen",
	};

	return names[kind];
}

/* There is a set for each format and each service, and most have no rule for the host. */
static const struct rule *match(const struct rule_set *set, const struct rule_query *query,
                                uint64_t host_bits)
{
	return set->host_bits & host_bits ? rule_set_next_match(set, query, NULL) : NULL;
}

/* The narrowest rule gives the format. If two are equally narrow, neither can be relied on. */
static enum meter_kind format_for(const struct metered_routes *routes,
                                  const struct rule_query *query, uint64_t host_bits)
{
	enum meter_kind format = METER_FREE;
	const struct rule *best = NULL;

	for (enum meter_kind kind = 0; kind < METER_KIND_COUNT; kind++) {
		const struct rule *rule =
			meter_is_format(kind) ? match(routes->sets[kind], query, host_bits) : NULL;
		if (!rule)
			continue;
		int order = best ? rule_compare_width(rule, best) : -1;
		if (order <= 0) {
			format = order < 0 ? kind : METER_UNSEEN;
			best = rule;
		}
	}
	return format;
}

/* A service's `free` makes exceptions to its own `unseen`, and to no other service's. */
static enum meter_kind kind_for(const struct metered_routes *routes, const struct rule_query *query,
                                uint64_t host_bits)
{
	enum meter_kind format = format_for(routes, query, host_bits);

	for (size_t i = 0; format == METER_FREE && i < routes->service_count; i++)
		if (match(routes->services[i].unseen, query, host_bits) &&
		    !match(routes->services[i].free, query, host_bits))
			return METER_UNSEEN;
	return format;
}

/* Combines the results for two readings of one call's path or method. */
static enum meter_kind combine(enum meter_kind a, enum meter_kind b)
{
	if (a == METER_FREE || b == METER_FREE)
		return a == METER_FREE ? b : a;
	return a == b ? a : METER_UNSEEN;
}

static bool has_costly_route(const struct metered_routes *routes, const struct origin *origin,
                             uint64_t host_bits)
{
	for (enum meter_kind kind = METER_FREE + 1; kind < METER_KIND_COUNT; kind++)
		if (routes->sets[kind]->host_bits & host_bits &&
		    rule_sets_touch((struct rule_sets){&routes->sets[kind], 1}, origin))
			return true;
	return false;
}

enum meter_kind metered_kind_of(const struct metered_routes *routes, const struct target *target)
{
	bool is_tunnel = scheme_is_tunnel(target->origin.scheme);
	struct origin origin = target->origin;
	uint64_t host_bits = rule_set_host_bits(host_slice(&origin.host));

	if (is_tunnel)
		origin.scheme = SCHEME_HTTPS;
	if (!has_costly_route(routes, &origin, host_bits))
		return METER_FREE;
	if (is_tunnel || (path_is_ambiguous(target->path) && !path_has_variants(target->path)))
		return METER_UNSEEN;

	SCOPED(path_variants_release) struct path_variants variants = {.path = target->path};
	struct rule_query query = {.origin = &origin, .any_case = true};
	enum meter_kind kind = METER_FREE;
	while (path_next_variant(&variants, &query.path)) {
		query.method = target->method;
		kind = combine(kind, kind_for(routes, &query, host_bits));
		query.method = target->override;
		if (query.method.length)
			kind = combine(kind, kind_for(routes, &query, host_bits));
	}
	return kind;
}

bool model_name_is_valid(struct slice name)
{
	return name.length && name.length <= MODEL_NAME_MAX && word_has_only(name, "-_.:/@[]~");
}
