#include "broker/swap/body_index.h"

#include "base/codec/form.h"
#include "base/text/name.h"

enum {
	STEP_BYTES = 8 * 1024,
	STEP_PAIRS = 64,
	/* The part of a pair that is searched for names. body/guard.c searches all of it. */
	PAIR_START_MAX = 4 * 1024,
};

struct indexed_place {
	struct slice name;
	struct json_scanner *scanner; /* NULL for a form */
	struct indexed_place *next;
};

struct body_index *body_index_new(enum place_kind kind, struct slice body, struct arena *arena)
{
	struct body_index *index = ARENA_NEW(arena, struct body_index, 1);

	index->arena = arena;
	index->kind = kind;
	index->body = body;
	return index;
}

static const struct indexed_place *find_place(const struct body_index *index, struct slice name)
{
	const struct indexed_place *place = index->places;

	while (place && !slice_equal(place->name, name))
		place = place->next;
	return place;
}

bool body_index_look_for(struct body_index *index, struct places places)
{
	const struct indexed_place *before = index->places;

	for (size_t i = 0; i < places.count; i++) {
		if (places.items[i].kind != index->kind || find_place(index, places.items[i].name))
			continue;

		struct indexed_place *place = ARENA_NEW(index->arena, struct indexed_place, 1);
		place->name = arena_copy(index->arena, places.items[i].name);
		place->next = index->places;
		if (index->kind != PLACE_FORM)
			place->scanner = json_scanner_new(index->body, place->name, index->arena);
		index->places = index->unscanned = place;
	}
	return index->places != before;
}

static enum reason count_found(struct body_index *index, struct slice found)
{
	index->found_bytes += found.length;
	return index->found_bytes > INDEXED_BYTES_MAX ? REASON_TOO_LARGE : REASON_NONE;
}

static enum reason step_json(struct body_index *index)
{
	struct indexed_place *place = index->unscanned;
	struct slice value = {0};

	if (!place || json_scanner_step(place->scanner))
		return REASON_NONE;
	index->unscanned = place->next;

	enum json_search search = json_scanner_result(place->scanner, &value);
	return search == JSON_FOUND || search == JSON_SIMILAR ? count_found(index, value) : REASON_NONE;
}

/* Some origins also split pairs at a semicolon, so a name may follow one. */
static bool has_wanted_name(const struct body_index *index, struct slice pair)
{
	SCOPED(buffer_release) struct buffer room = {0};
	struct slice text = slice_head(pair, PAIR_START_MAX), part, name;

	if (!slice_has(text, ';'))
		text = slice_head(text, slice_find(text, SLICE("=")));
	for (text = form_decode(text, &room); text.length;) {
		slice_cut(&text, ';', &part);
		slice_cut(&part, '=', &name);
		for (const struct indexed_place *place = index->places; place; place = place->next)
			if (name_reads_as(name, place->name))
				return true;
	}
	return false;
}

static enum reason take_pair(struct body_index *index, struct slice pair)
{
	if (!has_wanted_name(index, pair))
		return REASON_NONE;
	if (index->pair_count == INDEXED_PAIRS_MAX)
		return REASON_TOO_LARGE;
	index->pairs[index->pair_count++] = pair;
	return count_found(index, pair);
}

static enum reason step_form(struct body_index *index)
{
	struct slice window = slice_head(index->body, index->offset + STEP_BYTES);
	enum reason reason = REASON_NONE;

	for (size_t count = 0;
	     count < STEP_PAIRS && index->offset < window.length && reason == REASON_NONE; count++) {
		index->offset += slice_find(slice_skip(window, index->offset), SLICE("&"));
		if (index->offset == window.length && window.length < index->body.length)
			break;
		reason = take_pair(index, slice_skip(slice_head(window, index->offset), index->pair_start));
		index->pair_start = ++index->offset;
	}
	return reason;
}

enum reason body_index_step(struct body_index *index, bool *has_more)
{
	bool is_json = index->kind != PLACE_FORM;
	enum reason reason = is_json ? step_json(index) : step_form(index);

	*has_more = is_json ? index->unscanned != NULL : index->offset < index->body.length;
	return reason;
}

enum json_search body_index_find(const struct body_index *index, struct slice pointer,
                                 struct slice *value)
{
	const struct indexed_place *place = find_place(index, pointer);

	return place ? json_scanner_result(place->scanner, value) : JSON_ABSENT;
}
