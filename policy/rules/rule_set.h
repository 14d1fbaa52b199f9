/* One list of rules, indexed by host, port and path. Sandboxes share a set and never copy it. */
#pragma once

#include "policy/rules/rule.h"

struct rule_set {
	enum rule_use use;
	const struct rule *rules;
	size_t count;
	bool has_tunnel, limits_requests; /* each is true if it holds for any rule */
	struct pattern_map hosts;
	uint64_t host_bits;            /* has one of the rule_set_host_bits() of each covered host */
	const struct rule_set *except; /* exceptions to this set alone, as deny rules; or NULL */
};

/* A sandbox's own set, and those of the sandboxes that it extends. */
struct rule_sets {
	const struct rule_set *const *sets;
	size_t count;
};

/* Every rule must have this `use`, and must last as long as the store. */
MUST_USE struct rule_set *rule_set_new(struct store *store, enum rule_use use,
                                       const struct rule *rules, size_t count);

/*
 * Hashes a host to one bit of 64, and its last two labels to another, which serves wildcards. A set
 * whose `host_bits` has neither bit need not be searched.
 */
uint64_t rule_set_host_bits(struct slice host);

struct rule_query {
	const struct origin *origin;
	struct slice method, path;
	bool any_case;     /* ignore the letter case of the method */
	bool is_ambiguous; /* the path is ambiguous, so only a rule for every path can match */
};

/*
 * These return the narrowest rule, or NULL. `match` finds a rule for one request, `touch` a rule
 * for at least one request to the origin, and `cover` a rule for every request to it.
 */
const struct rule *rule_sets_match(struct rule_sets sets, const struct rule_query *query);
const struct rule *rule_sets_touch(struct rule_sets sets, const struct origin *origin);
const struct rule *rule_sets_cover(struct rule_sets sets, const struct origin *origin);

/* Returns the next rule that matches, narrowest first. `after` is the previous result, or NULL. */
const struct rule *rule_set_next_match(const struct rule_set *set, const struct rule_query *query,
                                       const struct rule *after);

/* Whether a rule for this host has a path, whatever its scheme and port. */
bool rule_sets_have_path(struct rule_sets sets, const struct host *host);

typedef bool rule_test(const struct rule *candidate, const void *context);

/* Whether any rule covers this host, on any port. */
bool rule_set_names_host(const struct rule_set *set, const struct host *host);

/* Whether `test` holds for a rule on this host. It tests only one rule for each scheme and port. */
bool rule_sets_any_on_host(struct rule_sets sets, const struct host *host, rule_test *test,
                           const void *context);

/*
 * These serve the checks at load time. Each returns a rule for which `test(candidate, rule)` holds.
 * The first searches the rules that cover all the hosts of `rule`, and the second those that share
 * a host with it.
 */
const struct rule *rule_set_find_covering(const struct rule_set *set, const struct rule *rule,
                                          rule_test *test);
const struct rule *rule_set_find_overlapping(const struct rule_set *set, const struct rule *rule,
                                             rule_test *test);
