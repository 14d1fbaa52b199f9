#include "policy/inspect/inspector_spec.h"

#define DECLARE(KIND, name) extern const struct inspector_spec name##_spec;
INSPECTORS(DECLARE)

const struct inspector_spec *inspector_spec(enum intent_kind kind)
{
#define ROW(KIND, name) &name##_spec,
	static const struct inspector_spec *const specs[] = {INSPECTORS(ROW)};

	return specs[kind];
}

enum ruling act_weigh_allow(const struct entry_list *lists, struct slice name)
{
	(void)lists;
	(void)name;
	return RULING_ALLOW;
}

enum ruling act_weigh_name(const struct entry_list *lists, struct slice name)
{
	if (names_match(&lists[LIST_ASKED].names, name))
		return RULING_ASK;
	if (names_match(&lists[LIST_ALLOWED].names, name))
		return RULING_ALLOW;
	return names_match(&lists[LIST_WRITES].names, name) ? RULING_ASK : RULING_REFUSE;
}
