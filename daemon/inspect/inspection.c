#include "daemon/inspect/inspection.h"

#include "policy/decide/decide.h"

#define ROW(KIND, name) &name##_inspector,
static const struct inspector *const inspectors[] = {INSPECTORS(ROW)};

const struct inspector *inspection_inspector(const struct inspection *inspection)
{
	return inspectors[inspection->kind];
}

static void add_inspection(struct inspection **list, struct inspection model, enum intent_kind kind)
{
	for (; *list; list = &(*list)->next)
		if ((*list)->kind == kind)
			return;
	*list = ARENA_NEW(model.arena, struct inspection, 1);
	**list = model;
	(*list)->kind = kind;
}

struct inspection *inspection_list_new(struct inspection model)
{
	struct inspection *first = NULL;

	add_inspection(&first, model, model.kind);
	for (const struct sandbox *each = model.sandbox; each; each = each->parent) {
		struct bound bound = bindings_find(each->bindings, model.target);
		for (size_t i = 0; i < bound.count; i++)
			if (bound.bindings[i]->spec->only_checks)
				add_inspection(&first, model, bound.bindings[i]->kind);
	}
	return first;
}

enum progress inspection_read(struct inspection *first, struct slice sent, bool is_whole,
                              struct failure *failure)
{
	enum inspection_result result;

	sent = slice_skip(sent, first->taken);
	do
		result = inspection_step(first, &sent, is_whole, failure);
	while (result == INSPECTION_HAS_MORE);
	if (result == INSPECTION_NEEDS_INPUT)
		return PARSE_INCOMPLETE;
	return result == INSPECTION_DONE ? PARSE_DONE : PARSE_INVALID;
}

bool inspection_add(struct inspection *inspection, const struct act_kind *kind, struct slice name,
                    struct failure *failure)
{
	if (intent_add(&inspection->intent, inspection->arena, kind, name))
		return true;
	*failure = (struct failure){REASON_TOO_LARGE,
	                            "it does over 65,536 things, or has a name over 1 KiB", 413, 0};
	return false;
}

bool inspection_permits(const struct inspection *inspection, const struct intent_act *act)
{
	return policy_permits_act(inspection->sandbox, inspection->target, act);
}

void inspection_reword(struct inspection *inspection, struct inspection_refusal *refusal,
                       const char *content_type, struct slice body)
{
	struct message *response = &refusal->answer.response;

	for (size_t i = 0; i < response->fields.count; i++)
		if (slice_equal_caseless(response->fields.items[i].name, SLICE("content-type")))
			response->fields.items[i].value = slice_of(content_type);
	response->body = body.length ? BODY_SIZED : BODY_NONE;
	response->length = body.length;
	refusal->answer.body = arena_copy(inspection->arena, body);
}
