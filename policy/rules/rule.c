#include "policy/rules/rule.h"

bool rule_limits_paths(const struct rule *rule)
{
	return rule->path.length && !slice_equal(rule->path, SLICE("/**"));
}

bool rule_limits_requests(const struct rule *rule)
{
	return rule->method_count || rule_limits_paths(rule);
}

struct slice rule_literal_prefix(struct slice path)
{
	return slice_head(path, size_min(slice_find(path, SLICE("*")), slice_find(path, SLICE("%"))));
}

bool rule_covers_method(const struct rule *rule, struct slice method, bool any_case)
{
	for (size_t i = 0; i < rule->method_count; i++)
		if ((any_case ? slice_equal_caseless : slice_equal)(rule->methods[i], method))
			return true;
	return rule->method_count == 0;
}

/* Whether the calls that a rule describes could pass unseen through a tunnel to its host. */
static bool fits_tunnel(const struct rule *rule, enum scheme tunnel, uint16_t port)
{
	if (rule->port && rule->port != port)
		return false;
	if (rule->any_scheme)
		return true;
	if (protocol_of(tunnel)->starts_with_tls)
		return protocol_of(rule->scheme)->starts_with_tls;
	return rule->port || scheme_default_port(rule->scheme) == port;
}

bool rule_is_hidden_by(const struct rule *rule, const void *context)
{
	const struct rule *tunnel = context;

	return tunnel->use != RULE_DENY && scheme_is_tunnel(tunnel->scheme) &&
	       (rule->use == RULE_SECRET || rule_limits_requests(rule)) &&
	       fits_tunnel(rule, tunnel->scheme,
	                   tunnel->port ? tunnel->port : scheme_default_port(SCHEME_HTTPS));
}

bool rule_covers_scheme_and_port(const struct rule *rule, enum scheme scheme, uint16_t port)
{
	if (rule->any_scheme || rule->scheme == scheme)
		return rule->port == 0 || rule->port == port;
	return rule_use_stops(rule->use) && scheme_is_tunnel(scheme) && fits_tunnel(rule, scheme, port);
}

bool rule_covers_hosts(const struct rule *outer, const struct rule *inner)
{
	if (outer->reach == RULE_ANY_NAME)
		return !inner->is_address || rule_use_stops(outer->use);
	if (outer->reach == inner->reach && slice_equal(outer->host, inner->host))
		return true;
	return outer->reach == RULE_BELOW && inner->host.length > outer->host.length &&
	       slice_ends_with(inner->host, outer->host) &&
	       inner->host.data[inner->host.length - outer->host.length - 1] == '.';
}

enum {
	MEASURE_COUNT = 7
};

/* Computes how specific a rule is, most significant measure first. A higher value is narrower. */
static void measure(const struct rule *rule, size_t measures[MEASURE_COUNT])
{
	size_t stars = 0;

	for (size_t i = 0; i < rule->path.length; i++)
		stars += rule->path.data[i] == '*';

	const size_t values[MEASURE_COUNT] = {
		RULE_ANY_NAME - rule->reach,
		rule->host.length,
		rule->path.length && stars == 0,
		rule->path.length - stars,
		SIZE_MAX - stars,
		rule->method_count ? SIZE_MAX - rule->method_count : 0,
		(size_t)(rule->port != 0) + !rule->any_scheme,
	};
	memcpy(measures, values, sizeof values);
}

int rule_compare_width(const struct rule *a, const struct rule *b)
{
	size_t of_a[MEASURE_COUNT], of_b[MEASURE_COUNT];

	measure(a, of_a);
	measure(b, of_b);
	for (size_t i = 0; i < MEASURE_COUNT; i++)
		if (of_a[i] != of_b[i])
			return of_a[i] > of_b[i] ? -1 : 1;
	return 0;
}

const struct rule *rule_narrower(const struct rule *a, const struct rule *b)
{
	if (!a || !b || a == b)
		return a ? a : b;

	int order = rule_compare_width(a, b);
	if (order)
		return order < 0 ? a : b;
	if (a->line != b->line)
		return a->line < b->line ? a : b;
	return strcmp(a->text, b->text) <= 0 ? a : b;
}
