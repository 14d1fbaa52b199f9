#include "base/codec/encoding.h"
#include "base/text/word.h"
#include "policy/agents/toml.h"

enum {
	DEPTH_MAX = 32
};

/* A table or array, and the number of those above it. */
struct place {
	json_t *container;
	size_t depth;
};

struct parser {
	struct slice rest;
	struct buffer text; /* the last key or string */
};

static bool take(struct parser *parser, const char *prefix)
{
	return slice_take_prefix(&parser->rest, slice_of(prefix));
}

static struct slice take_word(struct parser *parser, const char *others)
{
	struct slice word = slice_head(parser->rest, 0);

	while (word.length < parser->rest.length &&
	       word_has_only(slice_make(word.data + word.length, 1), others))
		word.length++;
	parser->rest = slice_skip(parser->rest, word.length);
	return word;
}

static void skip_blanks(struct parser *parser)
{
	while (take(parser, " ") || take(parser, "\t"))
		continue;
}

/* Skips blanks, comments and line ends. Returns whether a line or the text ended. */
static bool skip_lines(struct parser *parser)
{
	struct slice comment;

	for (bool has_ended = false;; has_ended = true) {
		skip_blanks(parser);
		if (take(parser, "#"))
			slice_cut(&parser->rest, '\n', &comment);
		else if (!take(parser, "\n") && !take(parser, "\r\n"))
			return has_ended || parser->rest.length == 0;
	}
}

static bool read_code_point(struct parser *parser, size_t digits)
{
	char storage[4];
	struct buffer bytes = buffer_fixed(storage, sizeof storage);
	uint32_t point = 0;

	if (parser->rest.length < digits || !hex_decode(&bytes, slice_head(parser->rest, digits)))
		return false;
	parser->rest = slice_skip(parser->rest, digits);
	for (size_t i = 0; i < buffer_length(&bytes); i++)
		point = point << 8 | (uint8_t)storage[i];
	if (point > 0x10ffff || utf16_is_high(point) || utf16_is_low(point))
		return false;
	utf8_encode(&parser->text, point);
	return true;
}

static bool read_escape(struct parser *parser, bool is_multiline)
{
	static const struct slice letters = SLICE_INIT("btnfre\"\\");
	static const char meanings[] = "\b\t\n\f\r\x1b\"\\";
	size_t index = slice_find(letters, slice_head(parser->rest, 1));

	if (take(parser, "u"))
		return read_code_point(parser, 4);
	if (take(parser, "U"))
		return read_code_point(parser, 8);
	if (parser->rest.length && index < letters.length) {
		buffer_add_byte(&parser->text, meanings[index]);
		parser->rest = slice_skip(parser->rest, 1);
		return true;
	}
	skip_blanks(parser);
	if (!is_multiline || (!take(parser, "\n") && !take(parser, "\r\n")))
		return false;
	while (take(parser, " ") || take(parser, "\t") || take(parser, "\n") || take(parser, "\r\n"))
		continue;
	return true;
}

static bool is_at_string(const struct parser *parser)
{
	return parser->rest.length && slice_has(SLICE("\"'"), parser->rest.data[0]);
}

static bool read_string(struct parser *parser)
{
	const char quote = parser->rest.data[0], four[] = {quote, quote, quote, quote, '\0'};
	const bool is_multiline = take(parser, four + 1);
	const char *end = is_multiline ? four + 1 : four + 3;

	buffer_truncate(&parser->text, 0);
	if (!is_multiline)
		take(parser, end);
	else if (!take(parser, "\n"))
		take(parser, "\r\n");
	/* A quote just before the three closing ones belongs to the string. */
	while ((is_multiline && slice_starts_with(parser->rest, slice_of(four))) ||
	       !take(parser, end)) {
		if (parser->rest.length == 0 || (!is_multiline && parser->rest.data[0] == '\n'))
			return false;
		if (quote == '"' && take(parser, "\\")) {
			if (!read_escape(parser, is_multiline))
				return false;
		} else {
			buffer_add_byte(&parser->text, parser->rest.data[0]);
			parser->rest = slice_skip(parser->rest, 1);
		}
	}
	return !slice_has(buffer_slice(&parser->text), '\0');
}

static bool read_key_part(struct parser *parser)
{
	bool is_read;

	skip_blanks(parser);
	if (is_at_string(parser)) {
		is_read = read_string(parser);
	} else {
		buffer_truncate(&parser->text, 0);
		buffer_add(&parser->text, take_word(parser, "-_"));
		is_read = buffer_length(&parser->text) > 0;
	}
	skip_blanks(parser);
	return is_read;
}

/* Moves to the table of the last key, which is made if it is new. Of an array, that is the last. */
static bool enter_table(struct parser *parser, struct place *place)
{
	const char *key = buffer_text(&parser->text);

	if (!json_object_get(place->container, key))
		json_object_set_new(place->container, key, json_object());
	*place = (struct place){json_object_get(place->container, key), place->depth + 1};
	if (json_is_array(place->container))
		*place =
			(struct place){json_array_get(place->container, json_array_size(place->container) - 1),
		                   place->depth + 1};
	return json_is_object(place->container) && place->depth < DEPTH_MAX;
}

/* Reads a dotted key. Moves `place` to the table of its last part, which is left in `text`. */
static bool read_key(struct parser *parser, struct place *place)
{
	while (read_key_part(parser)) {
		if (!take(parser, "."))
			return true;
		if (!enter_table(parser, place))
			return false;
	}
	return false;
}

/* Returns a string, a plain value, or a table or array that is still empty. */
static json_t *start_value(struct parser *parser)
{
	skip_blanks(parser);
	if (take(parser, "["))
		return json_array();
	if (take(parser, "{"))
		return json_object();
	if (is_at_string(parser))
		return read_string(parser) ? json_string(buffer_text(&parser->text)) : NULL;

	/* A space may part a date from its time. */
	struct slice word = slice_trim(take_word(parser, "+-_.: "));
	if (slice_equal(word, SLICE("true")) || slice_equal(word, SLICE("false")))
		return json_boolean(word.data[0] == 't');
	if (!slice_is_listed(word, "inf nan") &&
	    !(word.length && slice_has(SLICE("+-0123456789"), word.data[0])))
		return NULL;
	buffer_truncate(&parser->text, 0);
	buffer_add_byte(&parser->text, '\0');
	buffer_add(&parser->text, word);
	return json_stringn(buffer_slice(&parser->text).data, buffer_length(&parser->text));
}

/* Adds the start of the next value, with its key in a table, and moves `place` to that value. */
static bool read_item(struct parser *parser, struct place *place)
{
	SCOPED(buffer_release) struct buffer key = buffer_growing(SIZE_MAX / 2);

	if (json_is_object(place->container)) {
		if (!read_key(parser, place) || !take(parser, "=") ||
		    json_object_get(place->container, buffer_text(&parser->text)))
			return false;
		buffer_add(&key, buffer_slice(&parser->text));
	}

	json_t *parent = place->container, *value = start_value(parser);
	*place = (struct place){value, place->depth + 1};
	return (json_is_object(parent) ? json_object_set_new(parent, buffer_text(&key), value)
	                               : json_array_append_new(parent, value)) == 0;
}

static bool read_pair(struct parser *parser, struct place place)
{
	struct place open[DEPTH_MAX];
	size_t count = 0;

	while (read_item(parser, &place)) {
		bool may_go_on = json_is_object(place.container) || json_is_array(place.container);

		if (may_go_on && place.depth >= DEPTH_MAX)
			return false;
		if (may_go_on)
			open[count++] = place;
		for (; count; count--, may_go_on = false) {
			skip_lines(parser);
			may_go_on = may_go_on || take(parser, ",");
			skip_lines(parser);
			if (!take(parser, json_is_array(open[count - 1].container) ? "]" : "}"))
				break;
		}
		if (count == 0 || !may_go_on)
			return count == 0;
		place = open[count - 1];
	}
	return false;
}

/* Reads what follows the first bracket of [table] or [[array]]. */
static bool read_header(struct parser *parser, struct place *place)
{
	bool is_array = take(parser, "[");

	if (!read_key(parser, place) || !take(parser, is_array ? "]]" : "]"))
		return false;

	const char *key = buffer_text(&parser->text);
	if (is_array && !json_object_get(place->container, key))
		json_object_set_new(place->container, key, json_array());
	return (!is_array ||
	        json_array_append_new(json_object_get(place->container, key), json_object()) == 0) &&
	       enter_table(parser, place);
}

json_t *toml_parse(struct slice text, struct error *error)
{
	SCOPED(json_decrefp) json_t *root = json_object();
	struct parser parser = {text, {.limit = SIZE_MAX / 2, .sensitive = true}};
	struct place table = {root, 0};
	bool is_valid = true;
	size_t line = 1;

	skip_lines(&parser);
	while (is_valid && parser.rest.length) {
		if (take(&parser, "[")) {
			table = (struct place){root, 0};
			is_valid = read_header(&parser, &table);
		} else {
			is_valid = read_pair(&parser, table);
		}
		is_valid = is_valid && skip_lines(&parser);
	}
	buffer_release(&parser.text);
	if (is_valid)
		return STEAL(root);
	for (size_t i = 0; i < text.length - parser.rest.length; i++)
		line += text.data[i] == '\n';
	error_write(error, "it is not TOML, at line %zu", line);
	return NULL;
}
