#include "daemon/inspect/packages/metadata_json.h"

#include "base/json/writer.h"

enum {
	TEXT_MAX = 2048, /* a longer name or value is shown as empty */

	/* How many objects and arrays are around a token. */
	IN_ROOT = 1,
	IN_SECTION = 2,
	IN_ENTRY = 3,
};

static void clear(struct buffer *text, size_t limit)
{
	if (text->overflowed)
		buffer_release(text);
	buffer_truncate(text, 0);
	text->limit = limit;
}

static struct slice decoded(const struct buffer *text, struct arena *arena)
{
	return text->overflowed ? SLICE("") : json_unescaped(buffer_slice(text), arena);
}

static bool key_is(const struct metadata_json *json, const char *name)
{
	SCOPED(arena_release) struct arena arena = {0};

	return slice_equal(decoded(&json->key, &arena), slice_of(name));
}

/* `opening` is the first token of the member's value. */
static enum metadata_entry_kind section_of(const struct metadata_json *json,
                                           enum json_token opening)
{
	static const struct {
		const char *key;
		enum metadata_format format;
		enum json_token opening;
		enum metadata_entry_kind kind;
	} sections[] = {
		{"versions", METADATA_NPM, JSON_TOKEN_OBJECT, METADATA_VERSION},
		{"time", METADATA_NPM, JSON_TOKEN_OBJECT, METADATA_TIME},
		{"dist-tags", METADATA_NPM, JSON_TOKEN_OBJECT, METADATA_TAG},
		{"versions", METADATA_PYPI_JSON, JSON_TOKEN_ARRAY, METADATA_VERSION},
		{"files", METADATA_PYPI_JSON, JSON_TOKEN_ARRAY, METADATA_FILE},
	};

	for (size_t i = 0; i < COUNT_OF(sections); i++)
		if (sections[i].format == json->format && sections[i].opening == opening &&
		    key_is(json, sections[i].key))
			return sections[i].kind;
	return METADATA_OTHER;
}

static void write_token(const struct metadata_json *json, struct json_event event,
                        struct buffer *out)
{
	bool is_quoted = event.token == JSON_TOKEN_KEY || event.token == JSON_TOKEN_STRING;

	if (!json->is_in_token && json->needs_comma && event.token != JSON_TOKEN_CLOSE)
		buffer_add_byte(out, ',');
	if (!json->is_in_token && is_quoted)
		buffer_add_byte(out, '"');
	buffer_add(out, event.text);
	if (!event.is_partial && is_quoted)
		buffer_add(out, event.token == JSON_TOKEN_KEY ? SLICE("\":") : SLICE("\""));
}

/* Where a token's text is needed, or NULL. */
static struct buffer *place_for(struct metadata_json *json, enum json_token token, size_t level)
{
	bool is_in_file = json->section == METADATA_FILE && level == IN_ENTRY;
	bool is_entry = json->state == ENTRY_HELD && level == IN_SECTION;

	if (token == JSON_TOKEN_KEY && (level == IN_ROOT || is_in_file))
		return &json->key;
	if (token == JSON_TOKEN_KEY)
		return is_entry ? &json->name : NULL;
	if (token != JSON_TOKEN_STRING)
		return NULL;
	if (is_entry)
		return json->format == METADATA_NPM ? &json->value : &json->name;
	if (is_in_file && key_is(json, "filename"))
		return &json->name;
	return is_in_file && key_is(json, "upload-time") ? &json->value : NULL;
}

static void begin_entry(struct metadata_json *json)
{
	json->state = ENTRY_HELD;
	json->needs_comma = false;
	clear(&json->held, METADATA_ENTRY_MAX);
	clear(&json->name, TEXT_MAX);
	clear(&json->value, TEXT_MAX);
}

static void judge_entry(struct metadata_json *json, const struct metadata_visitor *visitor,
                        struct buffer *out)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct slice value = decoded(&json->value, &arena);
	struct metadata_entry entry = {json->section, decoded(&json->name, &arena), value};

	json->state = visitor->keeps(visitor->context, &entry) ? ENTRY_KEPT : ENTRY_DROPPED;
	if (json->state == ENTRY_DROPPED || !out)
		return;
	if (json->has_kept)
		buffer_add_byte(out, ',');
	json->has_kept = true;
	if (slice_equal(entry.value, value)) {
		buffer_add(out, buffer_slice(&json->held));
		return;
	}
	buffer_format(out, "\"%.*s\":\"", SLICE_ARGS(buffer_slice(&json->name)));
	jsonw_escape(out, entry.value);
	buffer_add_byte(out, '"');
}

static void read_event(struct metadata_json *json, struct json_event event,
                       const struct metadata_visitor *visitor, struct buffer *out)
{
	bool opens = event.token == JSON_TOKEN_OBJECT || event.token == JSON_TOKEN_ARRAY;
	bool ends_key = event.token == JSON_TOKEN_KEY && !event.is_partial;
	bool ends_value = !opens && !event.is_partial && !ends_key;
	size_t level = json->reader.depth - opens;

	if (level == IN_ROOT) {
		json->section = opens ? section_of(json, event.token) : METADATA_OTHER;
		json->has_kept = false;
	}
	if (level == IN_SECTION && json->section != METADATA_OTHER && json->state == ENTRY_NONE)
		begin_entry(json);

	struct buffer *place = place_for(json, event.token, level);
	if (place && !json->is_in_token)
		clear(place, TEXT_MAX);
	if (place)
		buffer_add(place, event.text);
	if (out && json->state != ENTRY_DROPPED)
		write_token(json, event, json->state == ENTRY_HELD ? &json->held : out);
	json->is_in_token = event.is_partial;
	json->needs_comma = ends_value;
	if (level != IN_SECTION || json->state == ENTRY_NONE)
		return;
	/* An npm version is judged by its key, so that its long description is never held. */
	if (json->state == ENTRY_HELD && !json->held.overflowed &&
	    (ends_value || (ends_key && json->section == METADATA_VERSION)))
		judge_entry(json, visitor, out);
	if (ends_value)
		json->state = ENTRY_NONE;
}

bool metadata_json_read(struct metadata_json *json, struct slice input,
                        const struct metadata_visitor *visitor, struct buffer *out)
{
	while (!json->held.overflowed) {
		struct json_event event = json_reader_next(&json->reader, &input);

		if (event.token == JSON_TOKEN_NONE || event.token >= JSON_TOKEN_INVALID)
			return event.token == JSON_TOKEN_NONE;
		read_event(json, event, visitor, out);
	}
	return false;
}

void metadata_json_release(struct metadata_json *json)
{
	buffer_release(&json->held);
	buffer_release(&json->key);
	buffer_release(&json->name);
	buffer_release(&json->value);
}
