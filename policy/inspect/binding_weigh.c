/* Finds how the entries that cover a call rule on its acts. */
#include "policy/inspect/binding.h"
#include "policy/services/service.h"

enum ruling binding_weigh_act(const struct binding *binding, const struct intent_act *act)
{
	return act->kind->weigh(binding->lists, act->name);
}

static struct weighing weigh_intent(const struct binding *binding, const struct intent *intent)
{
	while (intent->kind != binding->kind && intent->next)
		intent = intent->next;

	struct weighing strictest = {intent->kind == binding->kind ? RULING_ALLOW : RULING_REFUSE,
	                             binding, NULL};

	for (size_t i = 0; i < intent->count && strictest.ruling != RULING_REFUSE; i++) {
		enum ruling ruling = binding_weigh_act(binding, &intent->acts[i]);
		if (ruling < strictest.ruling)
			strictest = (struct weighing){ruling, binding, &intent->acts[i]};
	}
	return strictest;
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
		if (weighing.ruling < strictest.ruling || (weighing.ruling == RULING_REFUSE && is_finder))
			strictest = weighing;
	}
	return strictest;
}
