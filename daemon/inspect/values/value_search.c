#include "daemon/inspect/values/value_search.h"

#include "base/reader.h"
#include "base/text/name.h"
#include "base/text/number.h"

enum {
	LEVELS_MAX = 32,
	VALUES_MAX = 1024, /* in one call */
	KEPT_MAX = 64 * 1024,
	LENGTH_WIDTH = 2,
};

/* One part of a JSON pointer. */
struct token {
	struct slice name;
	struct slice rest; /* the pointer from this token on, which a flat key such as a.b may spell */
};

/* An object or an array on the way to a place. */
struct level {
	size_t step; /* how many tokens lead to it */
	uint64_t next_index;
	bool is_array, has_match;
};

struct pointer_cursor {
	struct token *tokens;
	size_t token_count, depth;
	bool wants_text;
	struct level levels[LEVELS_MAX];
};

static struct slice unescape_token(struct slice text, struct arena *arena)
{
	struct buffer name = buffer_fixed(ARENA_NEW(arena, char, text.length), text.length);
	struct slice plain;

	for (; slice_cut(&text, '~', &plain); text = slice_skip(text, 1)) {
		buffer_add(&name, plain);
		buffer_add_byte(&name, slice_starts_with(text, SLICE("1")) ? '/' : '~');
	}
	buffer_add(&name, plain);
	return buffer_slice(&name);
}

static struct pointer_cursor *cursor_new(struct slice pointer, struct arena *arena)
{
	struct pointer_cursor *cursor = ARENA_NEW(arena, struct pointer_cursor, 1);
	struct slice rest = slice_skip(pointer, 1), text;

	for (size_t i = 0; i < pointer.length; i++)
		cursor->token_count += pointer.data[i] == '/';
	cursor->tokens = ARENA_NEW(arena, struct token, cursor->token_count);
	for (size_t i = 0; i < cursor->token_count; i++) {
		cursor->tokens[i].rest = rest;
		slice_cut(&rest, '/', &text);
		cursor->tokens[i].name = unescape_token(text, arena);
	}
	return cursor;
}

static void add_place(struct value_search *search, const struct value_rule *rule)
{
	struct arena *arena = search->inspection->arena;
	struct value_place **last = &search->places;

	for (; *last; last = &(*last)->next)
		if (slice_equal((*last)->label, rule->label))
			return;

	struct value_place *place = *last = ARENA_NEW(arena, struct value_place, 1);
	place->label = arena_copy(arena, rule->label);
	place->scope = arena_copy(arena, rule->scope);
	place->name = arena_copy(arena, rule->name);
	place->source = rule->source;
	place->allowed = arena_copy(arena, slice_of(rule->allowed)).data;
	place->values = buffer_growing(KEPT_MAX);
	if (rule->source == VALUE_IN_JSON)
		place->cursor = cursor_new(place->name, arena);
}

struct value_search *value_search_new(struct inspection *inspection)
{
	struct value_search *search = ARENA_NEW(inspection->arena, struct value_search, 1);

	search->inspection = inspection;
	for (const struct sandbox *each = inspection->sandbox; each; each = each->parent) {
		struct bound bound = bindings_find(each->bindings, inspection->target);
		for (size_t i = 0; i < bound.count; i++) {
			const struct binding *binding = bound.bindings[i];
			for (size_t j = 0; binding->kind == inspection->kind && j < binding->values.count; j++)
				add_place(search, &binding->values.items[j]);
		}
	}
	return search->places ? search : NULL;
}

void value_search_release(struct value_search *search)
{
	if (search)
		value_search_forget(search);
}

void value_place_doubt(struct value_place *place, const char *why)
{
	place->doubt = place->doubt ? place->doubt : why;
}

static void keep(struct value_place *place, struct slice value)
{
	if (value.length > VALUE_MAX)
		value_place_doubt(place, "it is longer than 512 bytes");
	else
		buffer_add_counted(&place->values, value, LENGTH_WIDTH);
	if (place->values.overflowed)
		value_place_doubt(place, "its items have more than 64 KiB");
}

void value_place_add(struct value_place *place, struct slice value)
{
	if (buffer_length(&place->values))
		value_place_doubt(place, "it is given twice");
	keep(place, value);
}

static bool reads_as_token(struct slice sent, const struct token *token)
{
	return name_reads_as(sent, token->name) || name_reads_as(sent, token->rest);
}

bool value_place_reads_as(const struct value_place *place, struct slice sent)
{
	return place->cursor ? reads_as_token(sent, place->cursor->tokens)
	                     : name_reads_as(sent, place->name);
}

/* Whether this member leads to the place. If so, `*step` counts the tokens that lead to it. */
static bool follow(struct value_place *place, struct level *level, struct slice key, size_t *step)
{
	const struct pointer_cursor *cursor = place->cursor;
	uint64_t index = level->next_index++, wanted;

	*step = level->step;
	if (*step == cursor->token_count)
		return true;

	const struct token *token = &cursor->tokens[(*step)++];
	if (slice_equal(token->name, SLICE("*")))
		return true;
	if (level->is_array && number_parse(token->name, UINT64_MAX, &wanted))
		return index == wanted;
	if (level->is_array) { /* The token applies to each item. */
		--*step;
		return true;
	}
	if (slice_equal(key, token->name) && !level->has_match)
		return true;
	if (reads_as_token(key, token))
		value_place_doubt(place, slice_equal(key, token->name) ? "it is given twice"
		                                                       : "a key is spelled another way");
	return false;
}

static bool enter(struct value_place *place, enum strict_json_kind kind, size_t step)
{
	struct pointer_cursor *cursor = place->cursor;
	bool has_arrived = step == cursor->token_count;

	if (kind == STRICT_ABSENT) {
		value_place_doubt(place, "it is written in a form that servers read in different ways");
	} else if (kind == STRICT_OBJECT && has_arrived) {
		value_place_doubt(place, "it is an object");
	} else if (kind != STRICT_OBJECT && kind != STRICT_ARRAY) {
		cursor->wants_text = has_arrived && kind != STRICT_NULL;
		place->is_missing |= !cursor->wants_text;
		return cursor->wants_text;
	} else if (cursor->depth == LEVELS_MAX) {
		value_place_doubt(place, "it is more than 32 levels deep");
	} else {
		cursor->levels[cursor->depth++] = (struct level){step, .is_array = kind == STRICT_ARRAY};
		return true;
	}
	return false;
}

static bool is_container(const struct json_value *value)
{
	return value->kind == STRICT_OBJECT || value->kind == STRICT_ARRAY;
}

bool value_search_begin(struct value_search *search, const struct json_value *value)
{
	bool is_wanted = false;

	for (struct value_place *place = search->places; place; place = place->next) {
		struct pointer_cursor *cursor = place->cursor;
		size_t step = 0;

		if (!cursor || cursor->depth != search->depth)
			continue;
		if (cursor->depth) {
			struct level *level = &cursor->levels[cursor->depth - 1];
			if (!follow(place, level, value->key, &step))
				continue;
			level->has_match = true;
		}
		is_wanted |= enter(place, value->kind, step);
	}
	search->depth += is_wanted && is_container(value);
	return is_wanted;
}

void value_search_end(struct value_search *search, const struct json_value *value)
{
	for (struct value_place *place = search->places; place; place = place->next) {
		struct pointer_cursor *cursor = place->cursor;

		if (!cursor)
			continue;
		if (cursor->wants_text)
			keep(place, value->text);
		else if (is_container(value) && cursor->depth == search->depth)
			place->is_missing |= !cursor->levels[--cursor->depth].has_match;
		cursor->wants_text = false;
	}
	search->depth -= is_container(value);
}

static bool add_act(struct value_search *search, const struct value_place *place,
                    const struct act_kind *kind, struct slice text, struct failure *failure)
{
	char room[ACT_NAME_MAX];
	struct buffer name = buffer_fixed(room, sizeof room);

	buffer_add(&name, place->label);
	if (kind == &act_value_unclear)
		buffer_format(&name, " (%s)", place->doubt);
	else if (kind == &act_value)
		buffer_add_byte(&name, '=');
	buffer_add(&name, text);
	if (search->added++ == VALUES_MAX)
		return failure_set(failure, REASON_TOO_LARGE, "it has more than 1024 values to check");
	return inspection_add(search->inspection, kind, buffer_slice(&name), failure);
}

static bool report(struct value_search *search, const struct value_place *place,
                   struct failure *failure)
{
	struct reader values = {.rest = buffer_slice(&place->values)};

	if (place->doubt)
		return add_act(search, place, &act_value_unclear, SLICE(""), failure);
	if ((place->is_missing || values.rest.length == 0) &&
	    !add_act(search, place, &act_value_missing, SLICE(""), failure))
		return false;
	while (values.rest.length)
		if (!add_act(search, place, &act_value, reader_counted(&values, LENGTH_WIDTH), failure))
			return false;
	return true;
}

bool value_search_report(struct value_search *search, struct slice name, struct failure *failure)
{
	bool is_added = true;

	for (const struct value_place *place = search->places; place && is_added; place = place->next)
		is_added = !value_scope_has(place->scope, name) || report(search, place, failure);
	value_search_forget(search);
	return is_added;
}

void value_search_forget(struct value_search *search)
{
	for (struct value_place *place = search->places; place; place = place->next) {
		buffer_release(&place->values);
		place->values = buffer_growing(KEPT_MAX);
		place->is_missing = false;
		place->doubt = NULL;
	}
}
