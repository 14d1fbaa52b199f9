/* The second step of the swap, which writes the planned secrets' values into a request. */
#include "base/codec/encoding.h"
#include "base/json/writer.h"
#include "broker/swap/basic.h"
#include "broker/swap/swap.h"

#include <stdlib.h>

enum {
	PART_MAX = 32 * 1024 * 1024
};

/* An element's raw bytes, and the bytes that replace them. */
struct edit {
	struct slice old, new;
	enum place_kind kind;
	size_t field;
};

struct editor {
	const struct secret_set *secrets;
	const struct swap_plan *plan;
	struct arena *arena;
	struct edit edits[SWAPS_MAX];
	size_t count, swaps;
};

static struct buffer secret_buffer(void)
{
	return (struct buffer){.limit = PART_MAX, .sensitive = true};
}

static bool can_be_written(struct slice value)
{
	return value.length && !slice_has(value, '\r') && !slice_has(value, '\n') &&
	       !slice_has(value, '\0');
}

/*
 * In a path or a JSON string, the surrounding text is still encoded, so the value is encoded here.
 * The text of a pair was decoded, and encode_text() encodes all of it afterwards.
 */
static void add_value(struct buffer *out, enum place_kind kind, struct slice value)
{
	if (kind == PLACE_PATH)
		percent_encode(out, value, SLICE(":@"));
	else if (kind == PLACE_JSON || kind == PLACE_WEBSOCKET)
		jsonw_escape(out, value);
	else
		buffer_add(out, value);
}

/* Finds the first planned placeholder from `*at` on, moves `*at` to it and returns its secret. */
static const struct held_secret *next_held_secret(const struct editor *editor,
                                                  const struct element *element, size_t *at)
{
	const struct held_secret *first = NULL;
	size_t from = *at;

	*at = element->text.length;
	for (size_t i = 0; i < editor->plan->count; i++) {
		const struct held_secret *held =
			secret_set_find(editor->secrets, editor->plan->placeholders[i]);
		size_t place = swap_next_placeholder(element, held, from);
		if (place < *at) {
			*at = place;
			first = held;
		}
	}
	return first;
}

static struct slice encode_text(struct editor *editor, const struct element *element,
                                struct slice text)
{
	SCOPED(buffer_release) struct buffer encoded = secret_buffer();

	if (element->is_basic)
		basic_encode(&encoded, text);
	else if (element->place.kind == PLACE_QUERY || element->place.kind == PLACE_FORM)
		percent_encode(&encoded, text, SLICE(""));
	else
		return arena_copy(editor->arena, text);
	return arena_copy(editor->arena, buffer_slice(&encoded));
}

/* Searches only the request's own text, and never a value that was swapped in. */
static enum reason edit_element(const struct element *element, void *context)
{
	SCOPED(buffer_release) struct buffer text = secret_buffer();
	struct editor *editor = context;
	size_t done = 0, at = 0;

	for (const struct held_secret *held; (held = next_held_secret(editor, element, &at));
	     done = at) {
		if (editor->swaps++ == SWAPS_MAX || !can_be_written(secret_reveal(held->value)))
			return REASON_SECRET_UNAVAILABLE;
		buffer_add(&text, slice_skip(slice_head(element->text, at), done));
		add_value(&text, element->place.kind, secret_reveal(held->value));
		at += held->placeholder.length;
	}
	if (done == 0)
		return REASON_NONE;
	buffer_add(&text, slice_skip(element->text, done));
	editor->edits[editor->count++] =
		(struct edit){element->raw, encode_text(editor, element, buffer_slice(&text)),
	                  element->place.kind, element->field};
	return text.overflowed ? REASON_TOO_LARGE : REASON_NONE;
}

static int compare_edits(const void *a, const void *b)
{
	uintptr_t first = (uintptr_t)((const struct edit *)a)->old.data;
	uintptr_t second = (uintptr_t)((const struct edit *)b)->old.data;

	return (first > second) - (first < second);
}

/*
 * Applies the edits of one kind, which must be sorted by address. It skips an edit that overlaps
 * the previous one: two JSON pointers that differ in letter case can name the same value.
 */
static void split(const struct editor *editor, enum place_kind kind, struct slice part,
                  struct swapped_body *out)
{
	size_t done = 0;

	out->count = 0;
	for (size_t i = 0; i < editor->count; i++) {
		const struct edit *edit = &editor->edits[i];
		size_t start = edit->kind == kind ? (size_t)(edit->old.data - part.data) : 0;
		if (edit->kind != kind || start < done)
			continue;
		out->pieces[out->count++] = slice_skip(slice_head(part, start), done);
		out->pieces[out->count++] = edit->new;
		done = start + edit->old.length;
	}
	if (out->count)
		out->pieces[out->count++] = slice_skip(part, done);
}

static void splice(const struct editor *editor, enum place_kind kind, struct slice *part)
{
	SCOPED(buffer_release) struct buffer whole = secret_buffer();
	struct swapped_body swapped;

	split(editor, kind, *part, &swapped);
	for (size_t i = 0; i < swapped.count; i++)
		buffer_add(&whole, swapped.pieces[i]);
	if (swapped.count)
		*part = arena_copy(editor->arena, buffer_slice(&whole));
}

static bool inject(const struct editor *editor, const struct held_secret *held,
                   struct fields *fields)
{
	SCOPED(buffer_release) struct buffer value = secret_buffer();
	const struct injection *injection = held->spec->inject;

	/* A reload may have removed the `inject` setting since the plan was made. */
	if (!injection)
		return true;
	buffer_add(&value, injection->before);
	buffer_add(&value, secret_reveal(held->value));
	buffer_add(&value, injection->after);
	fields->items[fields->count++] =
		(struct field){arena_copy(editor->arena, injection->place.name),
	                   arena_copy(editor->arena, buffer_slice(&value))};
	return can_be_written(secret_reveal(held->value));
}

static bool edit_fields(const struct editor *editor, struct fields *fields)
{
	const struct swap_plan *plan = editor->plan;
	struct field *items = ARENA_NEW(editor->arena, struct field, fields->count + plan->count);

	for (size_t i = 0; i < fields->count; i++)
		items[i] = fields->items[i];
	fields->items = items;
	for (size_t i = 0; i < editor->count; i++)
		if (editor->edits[i].kind == PLACE_HEADER)
			items[editor->edits[i].field].value = editor->edits[i].new;
	for (size_t i = 0; i < plan->count; i++)
		if (plan->injected[i] &&
		    !inject(editor, secret_set_find(editor->secrets, plan->placeholders[i]), fields))
			return false;
	return true;
}

bool swap_apply(const struct permit *permit, const struct secret_set *secrets,
                const struct swap_plan *plan, struct arena *arena, struct parts *parts)
{
	struct editor editor = {.secrets = secrets, .plan = plan, .arena = arena};

	if (plan->count == 0)
		return true;
	arena->sensitive = true;
	if (!swap_is_permitted(permit, secrets, plan) ||
	    elements_visit(parts, secrets, edit_element, &editor) != REASON_NONE)
		return false;
	qsort(editor.edits, editor.count, sizeof *editor.edits, compare_edits);
	splice(&editor, PLACE_PATH, &parts->path);
	splice(&editor, PLACE_QUERY, &parts->query);
	if (parts->swapped)
		split(&editor, parts->body_kind, parts->body, parts->swapped);
	else if (parts->body_kind != PLACE_NONE)
		splice(&editor, parts->body_kind, &parts->body);
	return parts->body_kind == PLACE_WEBSOCKET || edit_fields(&editor, &parts->fields);
}
