#include "daemon/state/sandbox_spec_json.h"

#include "base/json/writer.h"
#include "policy/secrets/shape.h"

enum {
	LABEL_KEY_MAX = 63
};

static void write_list(struct buffer *out, const char *key, const struct sandbox_spec_list *list)
{
	jsonw_open(out, key, '[');
	for (size_t i = 0; i < list->count; i++)
		jsonw_string(out, NULL, list->items[i]);
	jsonw_close(out, ']');
}

void sandbox_spec_describe(struct buffer *out, const struct sandbox_spec *spec)
{
	jsonw_string(out, "name", spec->name);
	jsonw_string(out, "from", spec->from);
	if (spec->parent.length)
		jsonw_string(out, "parent", spec->parent);
	else
		jsonw_text(out, "parent", NULL);
	jsonw_raw(out, "labels", spec->labels.length ? spec->labels : SLICE("{}"));
	write_list(out, "listen", &spec->listen);
	write_list(out, "source", &spec->sources);
}

static bool read_list(const json_t *array, const char *key, struct sandbox_spec_list *list,
                      struct error *error)
{
	bool valid =
		!array || (json_is_array(array) && json_array_size(array) <= SANDBOX_SPEC_LIST_MAX);

	for (size_t i = 0; valid && i < json_array_size(array); i++) {
		const char *text = json_string_value(json_array_get(array, i));
		list->items[list->count++] = slice_of(text);
		valid = text != NULL;
	}
	return valid || error_set(error, "`%s` takes a list of at most %d addresses", key,
	                          SANDBOX_SPEC_LIST_MAX);
}

static bool is_label_key(const char *key)
{
	size_t length = strspn(key, SHAPE_ALPHANUMERIC "_-./");

	return length > 0 && length <= LABEL_KEY_MAX && !key[length];
}

static bool read_labels(json_t *labels, struct arena *arena, struct slice *text,
                        struct error *error)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(SIZE_MAX);
	const char *key;
	json_t *value;

	if (labels && !json_is_object(labels))
		return error_set(error, "`labels` takes an object of strings");
	if (json_object_size(labels) == 0)
		return true;
	jsonw_open(&out, NULL, '{');
	json_object_foreach (labels, key, value) {
		if (!is_label_key(key))
			return error_set(error,
			                 "\"%.100s\" cannot name a label: use up to %d letters, digits, _, -, "
			                 "/ and dots",
			                 key, LABEL_KEY_MAX);
		if (!json_is_string(value))
			return error_set(error, "the label %s is not a string", key);
		jsonw_text(&out, key, json_string_value(value));
	}
	jsonw_close(&out, '}');
	*text = arena_copy(arena, buffer_slice(&out));
	return true;
}

bool sandbox_spec_read_lists(struct sandbox_spec *spec, json_t *labels, const json_t *listen,
                             const json_t *source, struct arena *arena, struct error *error)
{
	return read_labels(labels, arena, &spec->labels, error) &&
	       read_list(listen, "listen", &spec->listen, error) &&
	       read_list(source, "source", &spec->sources, error);
}

static void write_time(struct buffer *out, const char *key, int64_t wall)
{
	if (wall)
		jsonw_time(out, key, wall);
	else
		jsonw_text(out, key, NULL);
}

void sandbox_spec_describe_times(struct buffer *out, const struct sandbox_spec *spec)
{
	write_time(out, "created", spec->created);
	write_time(out, "expires", spec->expires);
}
