#include "policy/inspect/intent.h"

#include "base/json/writer.h"

#include <jansson.h>

enum {
	/* The most bytes of names in one `detail`. Each name counts with its quotes and a comma. */
	DETAIL_NAMES_MAX = 8 * 1024
};

bool intent_add(struct intent *intent, struct arena *arena, const struct act_kind *kind,
                struct slice name)
{
	if (name.length > ACT_NAME_MAX || intent->count == INTENT_ACTS_MAX)
		return false;
	if (intent->count == intent->capacity) {
		struct intent_act *old = intent->acts;
		intent->capacity = 2 * intent->capacity + 2;
		intent->acts = ARENA_NEW(arena, struct intent_act, intent->capacity);
		for (size_t i = 0; i < intent->count; i++)
			intent->acts[i] = old[i];
	}
	intent->acts[intent->count++] = (struct intent_act){kind, arena_copy(arena, name)};
	return true;
}

const struct intent *intent_of_kind(const struct intent *first, enum intent_kind kind)
{
	while (first && first->kind != kind)
		first = first->next;
	return first;
}

void act_format(struct buffer *out, const struct intent_act *act)
{
	buffer_add_text(out, act->kind->words);
	if (act->name.length)
		buffer_add_byte(out, ' ');
	buffer_add(out, act->name);
}

void act_explain_refusal(struct buffer *out, const struct intent_act *act, const struct rule *entry)
{
	if (act->kind->explain_refusal)
		act->kind->explain_refusal(out, entry->source);
	else
		buffer_format(out, " is not allowed by the entry %s", entry->text);
}

/* `*size` counts the names so far, of this intent and those before it. */
static size_t count_fitting(const struct intent *intent, size_t *size)
{
	size_t count = 0;

	for (; count < intent->count; count++) {
		*size += intent->acts[count].name.length + strlen("\"\",");
		if (*size > DETAIL_NAMES_MAX)
			break;
	}
	return count;
}

bool intent_fits_detail(const struct intent *intent)
{
	for (size_t size = 0; intent; intent = intent->next)
		if (count_fitting(intent, &size) < intent->count)
			return false;
	return true;
}

static void write_intent(struct buffer *out, const struct intent *intent, size_t fitting,
                         const struct intent_act *decisive)
{
	const struct inspector_spec *spec = inspector_spec(intent->kind);
	size_t written = 0;
	/* The decisive act may be one of another intent. */
	size_t position = ((uintptr_t)decisive - (uintptr_t)intent->acts) / sizeof *decisive;
	bool adds_decisive = decisive && position >= fitting && position < intent->count;

	jsonw_open(out, spec->name, '{');
	if (intent->place.length)
		jsonw_string(out, spec->place_key, slice_head(intent->place, ACT_NAME_MAX));
	for (const struct act_kind *const *kind = spec->acts; *kind; kind++) {
		size_t before = written;
		for (size_t i = 0; i < fitting + adds_decisive; i++) {
			const struct intent_act *act = i < fitting ? &intent->acts[i] : decisive;
			if (act->kind != *kind)
				continue;
			if (written++ == before)
				jsonw_open(out, (*kind)->key, '[');
			jsonw_string(out, NULL, act->name);
		}
		if (written > before)
			jsonw_close(out, ']');
	}
	if (written < intent->count)
		jsonw_number(out, "omitted", intent->count - written);
	jsonw_close(out, '}');
}

void intent_write_detail(struct buffer *out, const struct intent *intent,
                         const struct intent_act *decisive)
{
	bool is_open = false;

	for (size_t size = 0; intent; intent = intent->next) {
		if (intent->count == 0)
			continue;
		if (!is_open)
			jsonw_open(out, NULL, '{');
		is_open = true;
		write_intent(out, intent, count_fitting(intent, &size), decisive);
	}
	if (is_open)
		jsonw_close(out, '}');
}

static struct slice text_of(const json_t *value)
{
	return slice_make(json_string_value(value), json_string_length(value));
}

static bool read_intent(const json_t *document, struct arena *arena, struct intent *intent)
{
	const struct inspector_spec *spec = inspector_spec(intent->kind);
	const json_t *facts = json_object_get(document, spec->name);

	if (facts && spec->place_key)
		intent->place = arena_copy(arena, text_of(json_object_get(facts, spec->place_key)));
	for (const struct act_kind *const *act = spec->acts; *act; act++) {
		const json_t *names = json_object_get(facts, (*act)->key);
		for (size_t i = 0; i < json_array_size(names); i++)
			if (!intent_add(intent, arena, *act, text_of(json_array_get(names, i))))
				return false;
	}
	return intent->count > 0;
}

bool intent_read_detail(struct slice detail, struct arena *arena, struct intent *intent)
{
	SCOPED(json_decrefp)
	json_t *document = json_loadb(detail.data, detail.length, JSON_ALLOW_NUL, NULL);
	const struct intent *first = NULL;

	for (enum intent_kind kind = INTENT_KIND_COUNT; kind-- > 0;) {
		struct intent read = {.kind = kind, .next = first};
		if (!read_intent(document, arena, &read))
			continue;
		struct intent *kept = ARENA_NEW(arena, struct intent, 1);
		*kept = read;
		first = kept;
	}
	*intent = first ? *first : (struct intent){0};
	return first != NULL;
}
