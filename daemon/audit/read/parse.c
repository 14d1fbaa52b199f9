/* Parses a line of an audit file into a `struct audit_entry`. */
#include "daemon/audit/read/entry.h"

#include "base/codec/encoding.h"
#include "base/json/writer.h"
#include "daemon/audit/format.h"
#include "daemon/audit/read/scan.h"

#include <assert.h>
#include <inttypes.h>

enum {
	SAFE_DIGITS = 18 /* no number of this many is over INT64_MAX */
};

static const struct slice type_names[] = {
	[AUDIT_LINE_HEADER] = SLICE_INIT("header"),
	[AUDIT_LINE_BEGIN] = SLICE_INIT("begin"),
	[AUDIT_LINE_END] = SLICE_INIT("end"),
	[AUDIT_LINE_WHOLE] = SLICE_INIT("whole"),
};

static bool read_string(struct slice *rest, struct arena *arena, void *field)
{
	return scan_string(rest, arena, field);
}

static bool read_number(struct slice *rest, struct arena *arena, void *field)
{
	(void)arena;
	return scan_count(rest, field);
}

static bool read_boolean(struct slice *rest, struct arena *arena, void *field)
{
	(void)arena;
	scan_spaces(rest);
	*(bool *)field = slice_take_prefix(rest, SLICE("true"));
	return *(bool *)field || slice_take_prefix(rest, SLICE("false"));
}

static bool read_names(struct slice *rest, struct arena *arena, void *field)
{
	struct audit_names *names = field;
	struct slice *items = NULL;
	size_t count = 0;

	if (!scan_mark(rest, '['))
		return false;
	if (scan_mark(rest, ']'))
		return true;
	do {
		if (count == AUDIT_NAMES_MAX)
			return false;
		/* The array's capacity doubles whenever the count reaches a power of two. */
		if ((count & (count - 1)) == 0) {
			items = ARENA_NEW(arena, struct slice, count ? 2 * count : 1);
			if (count)
				memcpy(items, names->items, count * sizeof *items);
		}
		if (!scan_string(rest, arena, &items[count]))
			return false;
		*names = (struct audit_names){items, ++count};
	} while (scan_mark(rest, ','));
	return scan_mark(rest, ']');
}

/*
 * Removes or escapes unprintable characters. In valid JSON, a raw control character can only be
 * white space, and any other unprintable character must be inside a string.
 */
static struct slice make_printable(struct arena *arena, struct slice json)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(SIZE_MAX);
	uint32_t code_point;

	for (size_t length; (length = utf8_decode(json, &code_point)); json = slice_skip(json, length))
		if (printable_length(json))
			buffer_add(&out, slice_head(json, length));
		else if (code_point >= ' ')
			jsonw_escape(&out, slice_head(json, length));
	return arena_copy(arena, buffer_slice(&out));
}

static bool read_object(struct slice *rest, struct arena *arena, void *field)
{
	struct slice object;
	bool is_ascii = true;

	if (!scan_value(rest, &object) || object.data[0] != '{')
		return false;
	for (size_t i = 0; i < object.length; i++)
		is_ascii &= (uint8_t)(object.data[i] - ' ') <= '~' - ' ';
	*(struct slice *)field = is_ascii ? object : make_printable(arena, object);
	return true;
}

struct field {
	struct slice key;
	struct slice lead; /* what the writer puts before the value */
	size_t offset;
	bool (*read)(struct slice *rest, struct arena *arena, void *field);
};

#define FIELD(name)                                                                                \
	SLICE_INIT(#name), SLICE_INIT(",\"" #name "\":"), offsetof(struct audit_entry, name)

#define READ_TEXT read_string
#define READ_ENDING read_string
#define READ_OBJECT read_object
#define READ_NAMES read_names
#define READ_NUMBER read_number
#define READ_TOTAL read_number
#define READ_DURATION read_number
#define ROW(name, type, ...) {FIELD(name), READ_##type},

/* These are in the writer's order. A line in any other order is read too, but more slowly. */
static const struct field call_fields[] = {
	AUDIT_FIELDS(ROW) /* and then the keys that no view shows: */
	{FIELD(unsent), read_boolean},
	{FIELD(link), read_string},
};

static const struct field header_fields[] = {
	{FIELD(version), read_number},   {FIELD(file), read_string},   {FIELD(previous), read_string},
	{FIELD(continues), read_string}, {FIELD(earlier), read_names}, {FIELD(key), read_string},
};

struct parser {
	struct slice rest;
	struct audit_entry *entry;
	const struct field *fields;
	size_t count, next;
	uint64_t seen; /* a bit for each field */
};

static_assert(COUNT_OF(call_fields) <= 64, "each field has a bit");

/* Takes the next key, with its quotes, if the table has it. Returns NULL otherwise. */
static const struct field *take_known_key(struct parser *parser)
{
	struct slice rest = parser->rest;

	for (size_t tried = 0, at = parser->next; tried < parser->count; tried++, at++) {
		at = at == parser->count ? 0 : at;

		struct slice key = parser->fields[at].key;
		if (rest.length > key.length + 1 && rest.data[1] == key.data[0] &&
		    rest.data[key.length + 1] == '"' && rest.data[0] == '"' &&
		    memcmp(rest.data + 1, key.data, key.length) == 0) {
			parser->rest = slice_skip(rest, key.length + 2);
			parser->next = at + 1;
			return &parser->fields[at];
		}
	}
	return NULL;
}

/*
 * Skips an unknown member. A key with an escape, or a second "type", counts as damage, because
 * another parser might read that member as a known field.
 */
static bool skip_member(struct slice *rest)
{
	struct slice key, value;

	return scan_value(rest, &key) && key.data[0] == '"' && !slice_has(key, '\\') &&
	       !slice_equal(key, SLICE("\"type\"")) && scan_mark(rest, ':') && scan_value(rest, &value);
}

static bool read_member(struct parser *parser)
{
	struct slice *rest = &parser->rest;

	if (rest->length && rest->data[0] != '"')
		scan_spaces(rest);

	const struct field *field = take_known_key(parser);
	if (!field)
		return skip_member(rest);

	uint64_t bit = UINT64_C(1) << (parser->next - 1);
	if ((parser->seen & bit) || !scan_mark(rest, ':'))
		return false;
	parser->seen |= bit;
	if (rest->length && rest->data[0] <= ' ')
		scan_spaces(rest);
	if (rest->length && rest->data[0] == 'n')
		return slice_take_prefix(rest, SLICE("null"));
	return field->read(rest, &parser->entry->arena, (char *)parser->entry + field->offset);
}

static bool read_members(struct parser *parser)
{
	while (scan_mark(&parser->rest, ','))
		if (!read_member(parser))
			return false;
	if (!scan_mark(&parser->rest, '}'))
		return false;
	scan_spaces(&parser->rest);
	return parser->rest.length == 0;
}

/*
 * The functions below are the fast path. They take a line only as far as it has the writer's usual
 * form. The functions above parse the rest, and decide what is damage. Inlining makes each key a
 * constant.
 */
#define INLINED static inline __attribute__((always_inline))

INLINED void advance(struct slice *rest, size_t count)
{
	rest->data += count;
	rest->length -= count;
}

INLINED bool take_exactly(struct slice *rest, struct slice text)
{
	if (rest->length < text.length || memcmp(rest->data, text.data, text.length) != 0)
		return false;
	advance(rest, text.length);
	return true;
}

INLINED bool take_plain_string(struct slice *rest, struct slice *text)
{
	if (!take_exactly(rest, SLICE("\"")))
		return false;

	struct slice plain = slice_make(rest->data, plain_length(*rest));
	advance(rest, plain.length);
	if (!take_exactly(rest, SLICE("\"")))
		return false;
	*text = plain;
	return true;
}

INLINED bool take_short_number(struct slice *rest, uint64_t *number)
{
	uint64_t value = 0;
	size_t length = 0;

	for (; length < rest->length && ascii_is_digit(rest->data[length]); length++)
		value = 10 * value + (uint64_t)(rest->data[length] - '0');
	if (length == 0 || length > SAFE_DIGITS || rest->data[0] == '0')
		return false;
	advance(rest, length);
	*number = value;
	return true;
}

INLINED bool take_usual_value(struct slice *rest, const struct field *field,
                              struct audit_entry *entry)
{
	void *value = (char *)entry + field->offset;
	struct slice copy = *rest; /* so that `rest` can stay in registers */

	if (field->read == read_string)
		return take_plain_string(rest, value);
	if (field->read == read_number)
		return take_short_number(rest, value);
	if (!field->read(&copy, &entry->arena, value))
		return false;
	*rest = copy;
	return true;
}

static void take_usual_members(struct parser *parser)
{
	struct slice rest = parser->rest;
	uint64_t seen = 0;

#pragma GCC unroll 64
	for (size_t i = 0; i < COUNT_OF(call_fields); i++) {
		struct slice after = rest;

		if (take_exactly(&after, call_fields[i].lead) &&
		    take_usual_value(&after, &call_fields[i], parser->entry)) {
			rest = after;
			seen |= UINT64_C(1) << i;
		}
	}
	parser->rest = rest;
	parser->seen = seen;
}

INLINED bool take_usual_type(struct slice *rest, enum audit_line_type *type)
{
	if (take_exactly(rest, SLICE("{\"type\":\"begin\"")))
		*type = AUDIT_LINE_BEGIN;
	else if (take_exactly(rest, SLICE("{\"type\":\"end\"")))
		*type = AUDIT_LINE_END;
	else if (take_exactly(rest, SLICE("{\"type\":\"whole\"")))
		*type = AUDIT_LINE_WHOLE;
	else
		return false;
	return true;
}

static bool read_type(struct slice *rest, struct audit_entry *entry)
{
	struct slice name;

	if (!scan_mark(rest, '{') || !scan_mark(rest, '"') || !take_exactly(rest, SLICE("type\"")) ||
	    !scan_mark(rest, ':') || !scan_string(rest, &entry->arena, &name))
		return false;
	for (entry->type = 0; entry->type < COUNT_OF(type_names); entry->type++)
		if (slice_equal(name, type_names[entry->type]))
			return true;
	return false;
}

static bool has_id(const struct audit_entry *entry)
{
	return entry->id.length > 0 && entry->id.length <= AUDIT_ID_MAX;
}

static bool read_wall(struct audit_entry *entry)
{
	return entry->time.length == AUDIT_TIME_LENGTH && audit_time_parse(entry->time, &entry->wall);
}

static bool is_complete(struct audit_entry *entry)
{
	return has_id(entry) &&
	       (entry->type == AUDIT_LINE_END || (entry->verdict.length && read_wall(entry))) &&
	       (entry->type == AUDIT_LINE_BEGIN || entry->ended.length);
}

bool audit_entry_fill(struct audit_entry *entry, struct slice line)
{
	struct parser parser = {line, entry, call_fields, COUNT_OF(call_fields), 0, 0};

	if (take_usual_type(&parser.rest, &entry->type))
		take_usual_members(&parser);
	else if (!read_type(&parser.rest, entry))
		return false;
	if (entry->type != AUDIT_LINE_HEADER)
		return read_members(&parser) && is_complete(entry);
	parser.fields = header_fields;
	parser.count = COUNT_OF(header_fields);
	/* A header of a newer version is accepted even if the rest of it cannot be parsed. */
	return (read_members(&parser) && entry->version) || entry->version > AUDIT_FORMAT_VERSION;
}

bool audit_entry_parse(struct audit_entry *entry, struct slice line)
{
	audit_entry_release(entry);
	return audit_entry_fill(entry, arena_copy(&entry->arena, line));
}

bool audit_entry_skim(struct audit_entry *entry, struct slice line)
{
	struct slice rest = line;

	if (take_usual_type(&rest, &entry->type) && take_exactly(&rest, SLICE(",\"id\":")) &&
	    take_plain_string(&rest, &entry->id) && has_id(entry))
		return true;
	return audit_entry_parse(entry, line);
}

bool audit_line_is_foreign(struct slice line, struct slice sandbox)
{
	enum audit_line_type type;
	struct slice text;

	return sandbox.length && take_usual_type(&line, &type) && type != AUDIT_LINE_END &&
	       take_exactly(&line, SLICE(",\"id\":")) && take_plain_string(&line, &text) &&
	       take_exactly(&line, SLICE(",\"time\":")) && take_plain_string(&line, &text) &&
	       take_exactly(&line, SLICE(",\"sandbox\":")) && take_plain_string(&line, &text) &&
	       !slice_equal(text, sandbox);
}

bool audit_header_is_readable(const struct audit_entry *header, const char *path,
                              struct error *error)
{
	return header->version <= AUDIT_FORMAT_VERSION ||
	       error_set(error,
	                 "%s has format version %" PRIu64 ", and this keymoat reads up to %d: "
	                 "use a newer keymoat",
	                 path, header->version, AUDIT_FORMAT_VERSION);
}
