/*
 * A tree of path segments that matches a request against many rules at once. A match visits each
 * node at most once for each segment of the request, and only in branches that the request can
 * take.
 */
#pragma once

#include "policy/rules/rule.h"

struct trie;

/* Adds a rule under its path, decoded with the flags of `enum path_flag`. A NULL root is empty. */
void trie_add(struct store *store, struct trie **root, const struct rule *rule, unsigned flags);

/*
 * Returns the narrowest rule for this method and these segments from path_read(), or NULL. If
 * `after` is not NULL, that rule and all narrower ones are skipped.
 */
const struct rule *trie_match(const struct trie *root, struct slice segments, struct slice method,
                              bool any_case, const struct rule *after);
