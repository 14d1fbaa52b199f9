/*
 * The paths of many rules as one tree of segments. A match meets each node at most once for each
 * segment of the request, and looks only at the branches that the request can take.
 */
#pragma once

#include "policy/rules/rule.h"

struct trie;

/* Adds a rule under its path, read as the flags of `enum path_reading` say. NULL is empty. */
void trie_add(struct store *store, struct trie **root, const struct rule *rule, unsigned reading);

/*
 * The narrowest rule for this method and for what path_read() gave, or NULL. Unless `after` is
 * NULL, that rule and all narrower ones are skipped.
 */
const struct rule *trie_match(const struct trie *root, struct slice segments, struct slice method,
                              bool any_case, const struct rule *after);
