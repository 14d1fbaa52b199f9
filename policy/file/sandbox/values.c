#include "policy/file/sandbox/values.h"

#include "base/text/name.h"

enum {
	RULES_MAX = 64,     /* in one entry */
	PATTERNS_SHOWN = 20 /* in a refusal */
};

bool values_check_pattern(struct loader *loader, const struct node *node)
{
	return loader_expect_text(loader, node) &&
	       (node->text.length <= NAME_PATTERN_MAX ||
	        loader_fail(loader, node, "a pattern has at most %d bytes", NAME_PATTERN_MAX));
}

const char *values_describe_patterns(struct loader *loader, const struct node *list)
{
	SCOPED(buffer_release) struct buffer words = buffer_growing(SIZE_MAX / 2);
	size_t count = loader_count(list);

	for (size_t i = 0; i < size_min(count, PATTERNS_SHOWN); i++)
		buffer_format(&words, "%s%s", i ? ", " : "",
		              (list->kind == NODE_LIST ? list->items[i].value : list)->text.data);
	if (count > PATTERNS_SHOWN)
		buffer_format(&words, " and %zu more", count - PATTERNS_SHOWN);
	return count ? arena_copy(loader->kept, buffer_slice(&words)).data : "nothing";
}

static bool read_pattern(struct loader *loader, const struct node *node, void *into)
{
	struct value_rule *rule = into;

	if (!values_check_pattern(loader, node))
		return false;
	rule->patterns[rule->pattern_count++] = arena_copy(loader->kept, node->text);
	return true;
}

/* `rule` has its place already. */
static bool add_rule(struct loader *loader, const struct item *item, struct value_rule rule,
                     struct value_rules *rules)
{
	if (rules->count == RULES_MAX)
		return loader_fail(loader, item->key, "an entry limits at most %d values", RULES_MAX);
	if (rule.label.length > VALUE_LABEL_MAX)
		return loader_fail(loader, item->key, "a place has at most %d bytes", VALUE_LABEL_MAX);
	if (loader_count(item->value) == 0)
		return loader_fail(loader, item->key, "list the values that are allowed at %s",
		                   rule.label.data);
	rule.patterns = ARENA_NEW(loader->kept, struct slice, loader_count(item->value));
	if (!loader_each(loader, item->value, read_pattern, &rule))
		return false;
	rule.allowed = values_describe_patterns(loader, item->value);
	rules->items[rules->count++] = rule;
	return true;
}

/* RFC 6901, without the empty pointer. */
static bool check_pointer(struct loader *loader, const struct node *node, struct slice pointer)
{
	bool is_valid = slice_starts_with(pointer, SLICE("/"));

	for (struct slice rest = pointer, before; is_valid && slice_cut(&rest, '~', &before);)
		is_valid = rest.length && slice_has(SLICE("01"), rest.data[0]);
	return is_valid ||
	       loader_fail(loader, node,
	                   "\"%.*s\" is not a JSON pointer, such as /channel or /input/subjectId",
	                   SLICE_ARGS(slice_head(pointer, 100)));
}

static bool read_place(struct loader *loader, const struct node *node, struct value_rule *rule)
{
	static const char *const prefixes[] = {[VALUE_IN_JSON] = "json:",
	                                       [VALUE_IN_QUERY] = "query:",
	                                       [VALUE_IN_FORM] = "form:",
	                                       [VALUE_IN_HEADER] = "header:"};

	rule->label = rule->name = arena_copy(loader->kept, node->text);
	while (rule->source < COUNT_OF(prefixes) &&
	       !slice_take_prefix(&rule->name, slice_of(prefixes[rule->source])))
		rule->source++;
	if (rule->source == COUNT_OF(prefixes) || rule->name.length == 0 ||
	    (rule->source == VALUE_IN_HEADER && !slice_is_token(rule->name)))
		return loader_fail(loader, node,
		                   "\"%.100s\" is not a place; write json:/POINTER, query:NAME, form:NAME "
		                   "or header:NAME",
		                   node->text.data);
	return rule->source != VALUE_IN_JSON || check_pointer(loader, node, rule->name);
}

bool read_values(struct loader *loader, const struct node *map, void *into)
{
	struct value_rules *rules = &((struct binding *)into)->values;
	bool has_source[VALUE_IN_HEADER + 1] = {0};

	if (!loader_expect_map(loader, map))
		return false;
	rules->items = ARENA_NEW(loader->kept, struct value_rule, map->count);
	for (size_t i = 0; i < map->count; i++) {
		struct value_rule rule = {0};
		if (!read_place(loader, map->items[i].key, &rule) ||
		    !add_rule(loader, &map->items[i], rule, rules))
			return false;
		has_source[rule.source] = true;
	}
	return !has_source[VALUE_IN_JSON] || !has_source[VALUE_IN_FORM] ||
	       loader_fail(loader, map, "no body is both JSON and a form; use json: or form:");
}

/* A misspelled name would otherwise limit nothing, and nobody would be told. */
static bool check_scope(struct loader *loader, const struct node *key,
                        const struct binding *binding)
{
	return values_check_pattern(loader, key) &&
	       (binding->service || slice_has(key->text, '*') ||
	        act_weigh_name(binding->lists, key->text) != RULING_REFUSE ||
	        loader_fail(loader, key,
	                    "\"%.100s\" has arguments, but is neither allowed nor in \"ask\"",
	                    key->text.data));
}

static bool read_scope(struct loader *loader, const struct item *scope, struct binding *binding)
{
	const struct node *map = scope->value;
	size_t length = scope->key->text.length;
	struct buffer folded = buffer_fixed(ARENA_NEW(loader->kept, char, length), length);

	if (!check_scope(loader, scope->key, binding) || !loader_expect_map(loader, map))
		return false;
	name_fold(&folded, scope->key->text);
	for (const struct item *item = map->items; item && item < map->items + map->count; item++) {
		const struct value_rule rule = {
			.label = slice_of(
				arena_format(loader->kept, "%s %s", scope->key->text.data, item->key->text.data)),
			.scope = buffer_slice(&folded),
			.name = arena_copy(loader->kept, item->key->text),
		};
		if (!check_pointer(loader, item->key, rule.name) ||
		    !add_rule(loader, item, rule, &binding->values))
			return false;
	}
	return true;
}

bool read_arguments(struct loader *loader, const struct node *map, void *into)
{
	struct binding *binding = into;
	size_t count = 0;

	if (!loader_expect_map(loader, map))
		return false;
	for (size_t i = 0; i < map->count; i++)
		count += map->items[i].value->count;
	binding->values.items = ARENA_NEW(loader->kept, struct value_rule, size_min(count, RULES_MAX));
	for (size_t i = 0; i < map->count; i++)
		if (!read_scope(loader, &map->items[i], binding))
			return false;
	return true;
}
