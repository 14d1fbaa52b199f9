#include "base/memory.h"
#include "base/text/word.h"
#include "policy/agents/toml.h"

enum {
	/* Each table's header repeats its parent's, so tables below a longer one are written inline. */
	HEADER_MAX = 256
};

static void write_string(struct buffer *out, const char *text)
{
	buffer_add_byte(out, '"');
	for (; *text; text++) {
		if ((uint8_t)*text < ' ' || *text == '\x7f')
			buffer_format(out, "\\u%04x", (unsigned)*text);
		else
			buffer_format(out, "%s%c", *text == '"' || *text == '\\' ? "\\" : "", *text);
	}
	buffer_add_byte(out, '"');
}

static void write_key(struct buffer *out, const char *key)
{
	if (*key && word_has_only(slice_of(key), "-_"))
		buffer_add_text(out, key);
	else
		write_string(out, key);
}

static void write_scalar(struct buffer *out, const json_t *value)
{
	const char *text = json_string_value(value);

	if (text && !*text && json_string_length(value)) {
		buffer_add_text(out, text + 1);
	} else if (text) {
		write_string(out, text);
	} else {
		SCOPED(memory_release) char *plain = json_dumps(value, JSON_ENCODE_ANY);
		buffer_add_text(out, json_is_null(value) ? "false" : plain);
	}
}

/* A table or array that is being written on one line. */
struct level {
	json_t *container;
	void *member; /* the next one of a table */
	size_t written;
};

/* Writes what comes before the next item and returns that item, or closes the level. */
static json_t *step(struct buffer *out, struct level *level)
{
	json_t *item = level->member ? json_object_iter_value(level->member)
	                             : json_array_get(level->container, level->written);

	if (!item)
		buffer_add_byte(out, json_is_array(level->container) ? ']' : '}');
	else if (level->written++)
		buffer_add_text(out, ", ");
	if (level->member) {
		write_key(out, json_object_iter_key(level->member));
		buffer_add_text(out, " = ");
		level->member = json_object_iter_next(level->container, level->member);
	}
	return item;
}

static void write_inline(struct buffer *out, json_t *value)
{
	SCOPED(memory_release) struct level *levels = NULL;
	size_t depth = 0;

	while (value) {
		if (json_is_object(value) || json_is_array(value)) {
			levels = memory_resize(levels, depth + 1, sizeof *levels);
			levels[depth++] = (struct level){value, json_object_iter(value), 0};
			buffer_add_byte(out, json_is_array(value) ? '[' : '{');
		} else {
			write_scalar(out, value);
		}
		for (value = NULL; depth && !(value = step(out, &levels[depth - 1]));)
			depth--;
	}
}

/* Writes the table's plain members, and adds each table in it to `queue` as [header, table]. */
static void write_table(struct buffer *out, const char *header, json_t *table, json_t *queue)
{
	const char *key;
	json_t *value;

	if (*header)
		buffer_format(out, "\n[%s]\n", header);
	json_object_foreach (table, key, value) {
		SCOPED(buffer_release) struct buffer name = buffer_growing(SIZE_MAX / 2);

		if (json_is_object(value) && strlen(header) <= HEADER_MAX) {
			buffer_format(&name, "%s%s", header, *header ? "." : "");
			write_key(&name, key);
			json_array_append_new(queue, json_pack("[sO]", buffer_text(&name), value));
			continue;
		}
		write_key(out, key);
		buffer_add_text(out, " = ");
		write_inline(out, value);
		buffer_add_byte(out, '\n');
	}
}

void toml_write(struct buffer *out, json_t *table)
{
	SCOPED(json_decrefp) json_t *queue = json_pack("[[sO]]", "", table);

	for (size_t i = 0; i < json_array_size(queue); i++) {
		const json_t *entry = json_array_get(queue, i);
		write_table(out, json_string_value(json_array_get(entry, 0)), json_array_get(entry, 1),
		            queue);
	}
}
