/*
 * The rules of one set, sorted by host, port and path. The checks that compare every rule of one
 * list with another list use it, so that their time does not grow with the product of the lengths.
 */
#pragma once

#include "policy/rules/rule_set.h"

struct rule_index;

/* Returns the set's index, which is made in `arena` the first time and remembered in `cache`. */
const struct rule_index *rule_index_of(const struct rule_set *set, struct table *cache,
                                       struct arena *arena);

/*
 * Each function looks for a rule for which `test(candidate, rule)` holds. It need not try a
 * candidate whose port differs from that of `rule`, if both name one.
 */

/* Looks among the rules that share a host with `rule`. */
bool rule_index_shares_host(const struct rule_index *index, const struct rule *rule,
                            rule_test *test);

/* The same, but need not try one whose path differs from `rule`'s before any star or escape. */
bool rule_index_may_share_path(const struct rule_index *index, const struct rule *rule,
                               rule_test *test);

/*
 * Looks among the rules that cover all the hosts of `rule`, which must name a port, and that have
 * no path, the same path, or one for everything in a folder above it. Returns the last such rule of
 * the narrowest host pattern, or NULL.
 */
const struct rule *rule_index_find_covering(const struct rule_index *index, const struct rule *rule,
                                            rule_test *test);
