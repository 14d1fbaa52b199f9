#include "policy/file/sandbox/content_rules.h"

#include "base/text/word.h"
#include "policy/file/sandbox/values.h"

struct binding *content_rules_add(struct loader *loader, struct sandbox_builder *builder,
                                  enum intent_kind kind, size_t count)
{
	struct binding_set *set = ARENA_NEW(loader->kept, struct binding_set, 1);
	struct binding *bindings = ARENA_NEW(loader->kept, struct binding, count);

	for (size_t i = 0; i < count; i++)
		bindings[i] = (struct binding){kind, inspector_spec(kind), .rank = BINDING_OF_SANDBOX};
	set->content_rules = bindings;
	set->content_rule_count = count;
	set->inherited = builder->is_project ? NULL : &builder->sandbox->bindings;
	set->allow = rule_set_new(&loader->policy->store, RULE_ALLOW, NULL, 0);
	set->repos = set->endpoints = rule_set_new(&loader->policy->store, RULE_DENY, NULL, 0);
	shared_list_append(loader, &builder->lists[BUILDER_BINDINGS],
	                   (struct shared_list){&(const void *){set}, 1});
	return bindings;
}

void content_rule_name(struct loader *loader, struct binding *binding, const struct node *node,
                       struct slice words)
{
	struct rule *rule = ARENA_NEW(loader->kept, struct rule, 1);

	rule->text = arena_format(loader->kept, "%s%s%.*s", binding->spec->key, words.length ? " " : "",
	                          SLICE_ARGS(words));
	rule->source = loader_source(loader, node);
	rule->line = node->line;
	binding->rule = rule;
}

/* Some frameworks answer /issues.json as they do /issues, so a second rule covers any ending. */
static bool read_call(struct loader *loader, const struct node *node, void *into)
{
	struct binding *binding = into;
	struct rule *rules = ARENA_NEW(loader->kept, struct rule, 2);
	size_t count = 1;

	if (!loader_expect_text(loader, node))
		return false;
	if (!rule_parse(node->text, RULE_DENY, loader->kept, rules, loader->error))
		return loader_place(loader, node);
	if (scheme_is_tunnel(rules->scheme))
		return loader_fail(loader, node, "keymoat cannot read the values in a tunnel");
	content_rule_name(loader, binding, node, node->text);
	rules->source = binding->rule->source;

	struct slice path = rules->path;
	path.length -= slice_ends_with(path, SLICE("/"));
	if (path.length && !slice_ends_with(path, SLICE("*"))) {
		rules[count] = rules[0];
		rules[count++].path = slice_of(arena_format(loader->kept, "%.*s.*", SLICE_ARGS(path)));
	}
	binding->settings = rule_set_new(&loader->policy->store, RULE_DENY, rules, count);
	return true;
}

static bool read_else(struct loader *loader, const struct node *node, void *into)
{
	bool asks = slice_equal(node->text, SLICE("ask"));

	((struct binding *)into)->values.otherwise = asks ? RULING_ASK : RULING_REFUSE;
	return asks || slice_equal(node->text, SLICE("refuse")) ||
	       loader_fail(loader, node, "else takes refuse or ask");
}

static bool read_requirement(struct loader *loader, const struct node *node, void *into)
{
	static const struct key keys[] = {
		{"call", read_call},
		{"values", read_values},
		{"else", read_else},
		{0},
	};
	struct binding **next = into, *binding = (*next)++;

	return loader_keys(loader, node, keys, binding) &&
	       ((binding->settings && binding->values.count) ||
	        loader_fail(loader, node,
	                    "an item of require needs \"call\" and \"values\", as in {call: POST "
	                    "example.com/send, values: {json:/to: [ops]}}"));
}

bool read_require(struct loader *loader, const struct node *list, void *into)
{
	struct binding *next = content_rules_add(loader, into, INTENT_REQUIRE, loader_count(list));

	return loader_each(loader, list, read_requirement, &next);
}

static bool read_model(struct loader *loader, const struct node *node, void *into)
{
	if (!values_check_pattern(loader, node))
		return false;
	if (!word_has_only(node->text, "-_.:/@[]~*"))
		return loader_fail(loader, node,
		                   "\"%.100s\" is not a model's name: give each an item of its own, with "
		                   "no wildcard but *",
		                   node->text.data);
	names_add(&loader->policy->store, into, node->text);
	return true;
}

bool read_models(struct loader *loader, const struct node *list, void *into)
{
	struct binding *binding = content_rules_add(loader, into, INTENT_MODELS, 1);

	content_rule_name(loader, binding, list, SLICE(""));
	binding->settings = &loader->policy->metered;
	if (!loader_each(loader, list, read_model, &binding->lists[LIST_ALLOWED].names))
		return false;
	binding->allowed = values_describe_patterns(loader, list);
	return true;
}
