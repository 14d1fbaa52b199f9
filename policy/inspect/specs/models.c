#include "policy/inspect/specs/models.h"

#include "base/text/word.h"
#include "policy/inspect/binding.h"
#include "policy/inspect/metered.h"

/* A star must not stand for a second name in a list, or for a step up in a path. */
static enum ruling weigh_model(const struct entry_list *lists, struct slice name)
{
	struct slice place;

	slice_cut(&name, '=', &place);
	return word_has_only(name, "-_.:/@[]~") && slice_find(name, SLICE("..")) == name.length &&
	               names_match(&lists[LIST_ALLOWED].names, name)
	           ? RULING_ALLOW
	           : RULING_REFUSE;
}

static enum ruling refuse(const struct entry_list *lists, struct slice name)
{
	(void)lists;
	(void)name;
	return RULING_REFUSE;
}

static bool covers(const struct binding *binding, const struct target *target)
{
	return metered_kind_of(binding->settings, target) != METER_FREE;
}

const struct act_kind act_model = {"named", "model", weigh_model, NULL};
const struct act_kind act_model_unknown = {"unknown", "unknown model", refuse, NULL};

const struct inspector_spec models_spec = {
	.name = "models",
	.reason = REASON_MODEL_NOT_ALLOWED,
	.acts = (const struct act_kind *const[]){&act_model, &act_model_unknown, NULL},
	.key = "models",
	.only_checks = true,
	.covers = covers,
	.replaces_inherited = true,
};
