/*
 * A value rule lists what may stand at one place in a call. The `values` of `require` and the
 * `arguments` of an entry are such rules. An inspector reports what it finds at each place as acts,
 * whose names start with the rule's label, so a record holds all that a verdict needs.
 */
#pragma once

#include "policy/inspect/intent.h"

enum {
	VALUE_MAX = 512,       /* bytes in a value that is judged */
	VALUE_LABEL_MAX = 384, /* so that a label and a value fit in the name of an act */
};

enum value_source {
	VALUE_IN_JSON,
	VALUE_IN_QUERY,
	VALUE_IN_FORM,
	VALUE_IN_HEADER,
};

struct value_rule {
	struct slice label; /* "json:/channel", or "send_mail /to" */
	struct slice scope; /* the pattern of a tool or mutation, in lower case; else empty */
	enum value_source source;
	struct slice name; /* for JSON, a pointer */
	struct slice *patterns;
	size_t pattern_count;
	const char *allowed; /* the patterns, for a person */
};

struct value_rules {
	struct value_rule *items;
	size_t count;
	enum ruling otherwise; /* for a value that is missing or does not match */
};

/* "LABEL=VALUE", "LABEL" and "LABEL (WHY)". A value is unclear if servers could disagree on it. */
extern const struct act_kind act_value, act_value_missing, act_value_unclear;

#define VALUE_ACTS &act_value, &act_value_missing, &act_value_unclear

static inline bool act_is_of_value(const struct intent_act *act)
{
	return act->kind == &act_value || act->kind == &act_value_missing ||
	       act->kind == &act_value_unclear;
}

/* Whether a rule with this scope applies to a tool or mutation, in any letter case. */
bool value_scope_has(struct slice scope, struct slice name);

/* `*` stands for text that cannot start a second item or address, and `**` for any text. */
bool value_fits(struct slice pattern, struct slice value);

/*
 * Rules on the acts that have the rule's label, and sets `*act` to the decisive one. If the rule
 * applies and there is no such act, the call was read without this rule. That refuses it, and
 * `*act` is NULL.
 */
enum ruling value_rule_weigh(const struct value_rule *rule, enum ruling otherwise,
                             const struct intent *intent, const struct intent_act **act);
