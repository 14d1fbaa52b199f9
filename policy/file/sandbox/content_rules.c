#include "policy/file/sandbox/content_rules.h"

struct binding *content_rules_add(struct loader *loader, struct draft *draft, enum intent_kind kind,
                                  size_t count)
{
	struct binding_set *set = ARENA_NEW(loader->kept, struct binding_set, 1);
	struct binding *bindings = ARENA_NEW(loader->kept, struct binding, count);

	for (size_t i = 0; i < count; i++)
		bindings[i] = (struct binding){kind, inspector_spec(kind), .rank = BINDING_OF_SANDBOX};
	set->content_rules = bindings;
	set->content_rule_count = count;
	set->inherited = draft->is_project ? NULL : &draft->sandbox->bindings;
	set->allow = rule_set_new(&loader->policy->store, RULE_ALLOW, NULL, 0);
	set->repos = set->endpoints = rule_set_new(&loader->policy->store, RULE_DENY, NULL, 0);
	shared_list_append(loader, &draft->lists[DRAFT_BINDINGS],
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
