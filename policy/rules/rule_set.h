/* One list of rules, indexed by host, port and path. Sandboxes share a set and never copy it. */
#pragma once

#include "policy/rules/rule.h"

struct rule_set {
	enum rule_use use;
	const struct rule *rules;
	size_t count;
	bool has_tunnel, limits_requests; /* true of some rule */
	struct pattern_map hosts;
	uint64_t host_bits;            /* the rule_set_host_bit() of every host that a rule covers */
	const struct rule_set *except; /* deny rules that hold for this set alone, or NULL */
};

/* A sandbox's own set, and those of the sandboxes that it extends. */
struct rule_sets {
	const struct rule_set *const *sets;
	size_t count;
};

/* The rules all have this use, and last as long as the store. */
MUST_USE struct rule_set *rule_set_new(struct store *store, enum rule_use use,
                                       const struct rule *rules, size_t count);

/* One bit of 64, by which many sets can be passed over without a search of each. */
uint64_t rule_set_host_bit(struct slice host);

struct rule_query {
	const struct origin *origin;
	struct slice method, path;
	bool any_case;     /* of the method */
	bool is_ambiguous; /* so only a rule for every path can match */
};

/* These give the narrowest rule, or NULL: for a request; for some request; for every request. */
const struct rule *rule_sets_match(struct rule_sets sets, const struct rule_query *query);
const struct rule *rule_sets_touch(struct rule_sets sets, const struct origin *origin);
const struct rule *rule_sets_cover(struct rule_sets sets, const struct origin *origin);

/* Visits every rule that matches a request, narrowest first: `after` is NULL, or the last one. */
const struct rule *rule_set_next_match(const struct rule_set *set, const struct rule_query *query,
                                       const struct rule *after);

/* Whether a rule for this host has a path, whatever its scheme and port. */
bool rule_sets_have_path(struct rule_sets sets, const struct host *host);

typedef bool rule_test(const struct rule *candidate, const void *context);

/* Whether `test` holds for a rule on this host. It sees one rule for each scheme and port. */
bool rule_sets_any_on_host(struct rule_sets sets, const struct host *host, rule_test *test,
                           const void *context);

/*
 * For the checks at load. Each finds a rule that passes `test`, whose context is `rule`: among
 * those that cover all the hosts of `rule`, and among those that share a host with it.
 */
const struct rule *rule_set_find_covering(const struct rule_set *set, const struct rule *rule,
                                          rule_test *test);
const struct rule *rule_set_find_overlapping(const struct rule_set *set, const struct rule *rule,
                                             rule_test *test);
