#include "policy/inspect/value_rule.h"

#include "base/text/name.h"

/* An entry's lists say nothing about these. value_rule_weigh() rules on them. */
const struct act_kind act_value = {"value", "value", act_weigh_allow, NULL};
const struct act_kind act_value_missing = {"missing", "missing value", act_weigh_allow, NULL};
const struct act_kind act_value_unclear = {"unclear", "unclear value", act_weigh_allow, NULL};

bool value_scope_has(struct slice scope, struct slice name)
{
	char room[NAME_MATCHED_MAX];
	struct buffer folded = buffer_fixed(room, sizeof room);

	name_fold(&folded, slice_head(name, sizeof room));
	return scope.length == 0 || name_fits(scope, buffer_slice(&folded));
}

static size_t count_separators(struct slice text, bool is_address)
{
	size_t count = 0;

	for (size_t i = 0; i < text.length; i++) {
		char c = text.data[i];
		count += (uint8_t)c < ' ' || c == ',' || c == ';' || (is_address && c == '@');
	}
	return count;
}

/* Without the count, "*@corp.example" would match "a@elsewhere.example, b@corp.example". */
bool value_fits(struct slice pattern, struct slice value)
{
	bool is_address = slice_has(pattern, '@');

	return name_fits(pattern, value) &&
	       (slice_find(pattern, SLICE("**")) < pattern.length ||
	        count_separators(pattern, is_address) == count_separators(value, is_address));
}

static bool allows(const struct value_rule *rule, struct slice value)
{
	for (size_t i = 0; i < rule->pattern_count; i++)
		if (value_fits(rule->patterns[i], value))
			return true;
	return false;
}

/* Returns false for an act that is not about this rule's place. */
static bool weigh_act(const struct value_rule *rule, enum ruling otherwise,
                      const struct intent_act *act, enum ruling *ruling)
{
	struct slice rest = act->name;

	if (!slice_take_prefix(&rest, rule->label))
		return false;
	if (act->kind == &act_value && slice_take_prefix(&rest, SLICE("=")))
		*ruling = allows(rule, rest) ? RULING_ALLOW : otherwise;
	else if (act->kind == &act_value_missing && rest.length == 0)
		*ruling = otherwise;
	else if (act->kind == &act_value_unclear && slice_starts_with(rest, SLICE(" (")))
		*ruling = RULING_REFUSE;
	else
		return false;
	return true;
}

/* The acts that have arguments are those that an entry looks up by name. */
static bool applies(const struct value_rule *rule, const struct intent *intent)
{
	for (size_t i = 0; rule->scope.length && i < intent->count; i++)
		if (intent->acts[i].kind->weigh == act_weigh_name &&
		    value_scope_has(rule->scope, intent->acts[i].name))
			return true;
	return rule->scope.length == 0;
}

enum ruling value_rule_weigh(const struct value_rule *rule, enum ruling otherwise,
                             const struct intent *intent, const struct intent_act **act)
{
	enum ruling strictest = RULING_ALLOW, ruling;
	bool was_read = false;

	*act = NULL;
	for (size_t i = 0; i < intent->count && strictest != RULING_REFUSE; i++) {
		if (!weigh_act(rule, otherwise, &intent->acts[i], &ruling))
			continue;
		was_read = true;
		if (ruling < strictest) {
			strictest = ruling;
			*act = &intent->acts[i];
		}
	}
	return was_read || !applies(rule, intent) ? strictest : RULING_REFUSE;
}
