/* What an entry says to the acts of a call that it binds. */
#include "policy/inspect/binding.h"
#include "policy/services/service.h"

static enum ruling weigh_name(const struct binding *binding, struct slice name)
{
	if (names_match(&binding->asked, name))
		return RULING_ASK;
	return names_match(&binding->allowed, name) ? RULING_ALLOW : RULING_REFUSE;
}

static enum ruling allow_if(bool condition)
{
	return condition ? RULING_ALLOW : RULING_REFUSE;
}

/*
 * On GitLab these merge into another branch, and on Gitea they publish the repository. Only the
 * last word counts, since GitLab also takes "mr.", leading dots, and space around each word.
 */
static bool reaches_past_refs(struct slice option)
{
	struct slice word;

	while (slice_cut(&option, '.', &word))
		continue;
	while (word.length && (uint8_t)word.data[0] <= ' ')
		word = slice_skip(word, 1);
	while (word.length && (uint8_t)word.data[word.length - 1] <= ' ')
		word.length--;
	return slice_is_listed(word, "auto_merge merge_when_pipeline_succeeds private template");
}

enum ruling binding_weigh_act(const struct binding *binding, const struct intent_act *act)
{
	switch (act->kind) {
	case ACT_FETCH:
	case ACT_PUSH_START:
	case ACT_LFS_DOWNLOAD:
	case ACT_QUERY:
	case ACT_MCP_METHOD:
		return RULING_ALLOW;
	case ACT_PUSH:
	case ACT_MUTATION:
	case ACT_SUBSCRIPTION:
	case ACT_MCP_TOOL:
		return weigh_name(binding, act->name);
	case ACT_DELETE:
		if (!names_match(&binding->deletable, act->name))
			return RULING_REFUSE;
		return names_match(&binding->asked, act->name) ? RULING_ASK : RULING_ALLOW;
	case ACT_PUSH_OPTION:
		return allow_if(binding->names_options ? names_match(&binding->options, act->name)
		                                       : !reaches_past_refs(act->name));
	case ACT_LFS_UPLOAD:
	case ACT_LFS_LOCK:
		/* The push that follows is what is held, so nobody is asked twice. */
		return allow_if(act->name.length ? weigh_name(binding, act->name) != RULING_REFUSE
		                                 : binding->allowed.count || binding->asked.count);
	case ACT_PROVIDER_FETCH:
	case ACT_KIND_COUNT:
		break;
	}
	return RULING_REFUSE;
}

static struct weighing weigh_intent(const struct binding *binding, const struct intent *intent)
{
	struct weighing strictest = {allow_if(intent->kind == binding->kind), binding, NULL};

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
