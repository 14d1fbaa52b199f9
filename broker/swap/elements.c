#include "broker/swap/elements.h"

#include "base/codec/form.h"
#include "base/json/pointer.h"
#include "broker/swap/basic.h"

struct walk {
	const struct parts *parts;
	element_visitor *visit;
	void *context;
};

static bool is_separator(char c)
{
	return c == ' ' || c == '\t' || c == '=' || c == ':' || c == ',' || c == ';' || c == '"';
}

struct slice element_next_word(struct slice *text, struct slice *separator)
{
	size_t length = 0;

	while (length < text->length && !is_separator(text->data[length]))
		length++;
	struct slice word = slice_head(*text, length);
	*separator = slice_head(slice_skip(*text, length), 1);
	*text = slice_skip(*text, length + 1);
	return word;
}

bool element_is_subprotocols(const struct element *element)
{
	return element->place.kind == PLACE_HEADER &&
	       slice_equal_caseless(element->place.name, SLICE("Sec-WebSocket-Protocol"));
}

static enum reason visit_header(const struct walk *walk, size_t index)
{
	SCOPED(buffer_release) struct buffer pair = buffer_growing(ELEMENT_TEXT_MAX);
	const struct field *field = &walk->parts->fields.items[index];
	struct element element = {
		{PLACE_HEADER, field->name}, field->value, field->value, .field = index};

	element.is_basic = basic_decode(field->value, &pair) && slice_has(buffer_slice(&pair), ':');
	if (element.is_basic)
		element.text = buffer_slice(&pair);
	return walk->visit(&element, walk->context);
}

static enum reason visit_pairs(const struct walk *walk, enum place_kind kind, struct slice pairs)
{
	enum reason reason = REASON_NONE;

	while (pairs.length && reason == REASON_NONE) {
		SCOPED(buffer_release) struct buffer name_room = {0};
		SCOPED(buffer_release) struct buffer value_room = {0};
		struct slice value, name;

		slice_cut(&pairs, '&', &value);
		slice_cut(&value, '=', &name);
		struct element element = {
			{kind, form_decode(name, &name_room)}, value, .text = form_decode(value, &value_room)};
		if (name.length || value.length)
			reason = walk->visit(&element, walk->context);
	}
	return reason;
}

static enum reason visit_form(const struct walk *walk)
{
	const struct body_index *index = walk->parts->index;
	enum reason reason = REASON_NONE;

	if (!index)
		return visit_pairs(walk, PLACE_FORM, walk->parts->body);
	for (size_t i = 0; i < index->pair_count && reason == REASON_NONE; i++)
		reason = visit_pairs(walk, PLACE_FORM, index->pairs[i]);
	return reason;
}

static enum reason visit_pointer(const struct walk *walk, const struct place *place)
{
	struct slice value;
	const struct parts *parts = walk->parts;
	enum json_search search = parts->index ? body_index_find(parts->index, place->name, &value)
	                                       : json_scan(parts->body, place->name, &value);

	/* A WebSocket's text need not be JSON at all. */
	if (search == JSON_ABSENT || (search == JSON_INVALID && place->kind == PLACE_WEBSOCKET))
		return REASON_NONE;
	if (search != JSON_FOUND && search != JSON_SIMILAR)
		return search == JSON_TOO_DEEP ? REASON_TOO_LARGE : REASON_MALFORMED;
	if (slice_equal(value, SLICE("null")))
		return REASON_NONE;
	bool is_string = slice_take_prefix(&value, SLICE("\""));
	if (is_string)
		value.length--;
	struct element element = {*place, value, value,
	                          .is_lookalike = !is_string || search == JSON_SIMILAR};
	return walk->visit(&element, walk->context);
}

/* Each secret has two lists of places: its own at an even index, and the catalogue's next. */
static struct places list_at(const struct secret_set *secrets, size_t index)
{
	const struct secret_spec *spec = secrets->items[index / 2].spec;

	return index % 2 ? spec->known_places : spec->places;
}

static enum reason visit_pointers(const struct walk *walk, const struct secret_set *secrets)
{
	enum reason reason = REASON_NONE;

	for (size_t i = 0; i < 2 * secrets->count; i++) {
		struct places places = list_at(secrets, i);
		for (size_t j = 0; j < places.count && reason == REASON_NONE; j++) {
			bool is_new = places.items[j].kind == walk->parts->body_kind;
			for (size_t k = 0; k < i && is_new; k++)
				is_new = !places_have(list_at(secrets, k), &places.items[j]);
			if (is_new)
				reason = visit_pointer(walk, &places.items[j]);
		}
	}
	return reason;
}

enum reason elements_visit(const struct parts *parts, const struct secret_set *secrets,
                           element_visitor *visit, void *context)
{
	const struct walk walk = {parts, visit, context};
	enum reason reason = REASON_NONE;

	for (size_t i = 0; i < parts->fields.count && reason == REASON_NONE; i++)
		reason = visit_header(&walk, i);
	if (reason == REASON_NONE && parts->path.length)
		reason =
			visit(&(struct element){{PLACE_PATH, {0}}, parts->path, .text = parts->path}, context);
	if (reason == REASON_NONE)
		reason = visit_pairs(&walk, PLACE_QUERY, slice_skip(parts->query, 1));
	if (reason != REASON_NONE || parts->body.length == 0)
		return reason;
	if (parts->body_kind == PLACE_FORM)
		return visit_form(&walk);
	if (parts->body_kind == PLACE_JSON || parts->body_kind == PLACE_WEBSOCKET)
		return visit_pointers(&walk, secrets);
	return REASON_NONE;
}
