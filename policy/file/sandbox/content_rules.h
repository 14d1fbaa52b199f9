/* Adds content rules, such as those of `require` and `models`, to a sandbox that is being read. */
#pragma once

#include "policy/file/sandbox/extends.h"

/* Returns `count` new rules of one kind. The caller names each, and sets what its kind needs. */
struct binding *content_rules_add(struct loader *loader, struct sandbox_builder *builder,
                                  enum intent_kind kind, size_t count);

/* Sets the name in verdicts and records: the kind's key, and then `words` unless that is empty. */
void content_rule_name(struct loader *loader, struct binding *binding, const struct node *node,
                       struct slice words);

/* These take a builder. */
value_reader read_require, read_models;
