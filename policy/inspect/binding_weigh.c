/* Finds how the entries that cover a call rule on its acts. */
#include "policy/inspect/binding.h"
#include "policy/services/service.h"

enum ruling binding_weigh_act(const struct binding *binding, const struct intent_act *act)
{
	for (const struct act_kind *const *kind = binding->spec->acts; *kind; kind++)
		if (*kind == act->kind)
			return act->kind->weigh(binding->lists, act->name);
	return RULING_ALLOW;
}

static void weigh(struct weighing *strictest, const struct intent_act *act)
{
	if (!act || strictest->ruling == RULING_REFUSE)
		return;

	enum ruling ruling = binding_weigh_act(strictest->binding, act);
	if (ruling < strictest->ruling)
		*strictest = (struct weighing){ruling, strictest->binding, act, NULL};
}

/* Adds the entry's value rules to its ruling on the acts themselves. */
static struct weighing weigh_values(struct weighing strictest, const struct intent *intent)
{
	const struct binding *binding = strictest.binding;

	strictest.allowed = binding->allowed;
	for (size_t i = 0; i < binding->values.count; i++) {
		const struct value_rule *rule = &binding->values.items[i];
		const struct intent_act *act;
		enum ruling ruling = value_rule_weigh(rule, binding->values.otherwise, intent, &act);
		if (ruling < strictest.ruling || (ruling == RULING_REFUSE && !strictest.act))
			strictest = (struct weighing){ruling, binding, act, rule->allowed};
	}
	return strictest;
}

static struct weighing weigh_intent(const struct binding *binding, const struct intent *intent)
{
	struct weighing strictest = {.ruling = RULING_ALLOW, .binding = binding};

	intent = intent_of_kind(intent, binding->kind);
	if (!intent)
		return (struct weighing){.ruling = RULING_REFUSE, .binding = binding};
	for (size_t i = 0; i < size_min(intent->count, INTENT_ACTS_FEW); i++)
		weigh(&strictest, &intent->acts[i]);
	weigh(&strictest, intent->weighed.asked);
	weigh(&strictest, intent->weighed.refused);
	for (size_t i = INTENT_ACTS_FEW + intent->weighed.count; i < intent->count; i++)
		weigh(&strictest, &intent->acts[i]);
	return weigh_values(strictest, intent);
}

void bindings_weigh_ahead(const struct bound *bound, struct intent *intent, size_t count)
{
	struct weighed_acts *weighed = &intent->weighed;

	for (size_t i = 0; i < bound->count; i++) {
		for (size_t j = 0; j < count && bound->bindings[i]->kind == intent->kind; j++) {
			const struct intent_act *act = &intent->acts[INTENT_ACTS_FEW + weighed->count + j];
			enum ruling ruling = binding_weigh_act(bound->bindings[i], act);
			if (ruling == RULING_ASK && !weighed->asked)
				weighed->asked = act;
			if (ruling == RULING_REFUSE && !weighed->refused)
				weighed->refused = act;
		}
	}
}

struct weighing bindings_weigh(const struct bound *bound, const struct intent *intent)
{
	struct weighing strictest = {.ruling = RULING_ALLOW};

	for (size_t i = 0; i < bound->count; i++) {
		const struct binding *binding = bound->bindings[i];
		struct weighing weighing = weigh_intent(binding, intent);
		/* Every model service refuses a fetch. The refusal should name the one that found it. */
		bool is_finder =
			binding->service && slice_equal(intent->service, slice_of(binding->service->name));
		bool says_more = weighing.act && (is_finder || !strictest.act);
		if (weighing.ruling < strictest.ruling || (weighing.ruling == RULING_REFUSE && says_more))
			strictest = weighing;
	}
	return strictest;
}
