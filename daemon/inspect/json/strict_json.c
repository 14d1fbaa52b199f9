#include "daemon/inspect/json/strict_json.h"

#include "base/json/reader.h"
#include "base/text/name.h"

enum strict_json_kind strict_json_kind(struct slice value)
{
	switch (value.length ? value.data[0] : '\0') {
	case '\0':
		return STRICT_ABSENT;
	case 'n':
		return STRICT_NULL;
	case '"':
		return STRICT_STRING;
	case '[':
		return STRICT_ARRAY;
	case '{':
		return STRICT_OBJECT;
	default:
		return STRICT_OTHER;
	}
}

/* A string without its quotes. Empty for other values. */
static struct slice inside(struct slice value)
{
	if (strict_json_kind(value) != STRICT_STRING)
		return (struct slice){0};
	return slice_make(value.data + 1, value.length - 2);
}

struct slice strict_json_decode(struct buffer *out, struct slice value, bool folds)
{
	SCOPED(buffer_release) struct buffer plain = buffer_growing(value.length);
	struct slice text = inside(value);

	if (!folds) {
		json_unescape(out, text);
	} else if (slice_has(text, '\\')) {
		json_unescape(&plain, text);
		name_fold(out, buffer_slice(&plain));
	} else {
		name_fold(out, text);
	}
	return buffer_slice(out);
}

struct slice strict_json_text(struct slice value, struct arena *arena)
{
	return json_unescaped(inside(value), arena);
}

/* `listener` may be NULL. */
static bool check(struct slice text, struct json_listener *listener, struct failure *failure)
{
	struct json_pass *pass = json_pass_new();
	bool is_valid = true;

	if (listener)
		json_pass_listen(pass, listener);
	while (is_valid && text.length)
		is_valid = json_pass_step(pass, &text, failure);
	is_valid = is_valid && json_pass_finish(pass, failure);
	json_pass_free(pass);
	return is_valid;
}

/* Takes the next key or value. Returns the empty slice, and takes nothing, at a closing bracket. */
static struct slice take_value(struct slice *text)
{
	struct json_reader reader = {0};
	struct slice rest = *text;
	struct json_event event;

	do
		event = json_reader_skim(&reader, &rest);
	while (event.token == JSON_TOKEN_OTHER);
	if (event.token == JSON_TOKEN_NONE || event.token == JSON_TOKEN_CLOSE)
		return (struct slice){0};

	const char *start = event.text.data - (event.token == JSON_TOKEN_STRING);
	while (reader.depth && event.token != JSON_TOKEN_NONE)
		event = json_reader_skim(&reader, &rest);
	*text = rest;
	return slice_make(start, (size_t)(rest.data - start));
}

bool strict_json_read(struct slice text, struct slice *value, struct failure *failure)
{
	if (text.length > STRICT_JSON_MAX)
		return failure_set(failure, REASON_TOO_LARGE, "the JSON is larger than 16 MiB");
	if (!check(text, NULL, failure))
		return false;
	*value = take_value(&text);
	return true;
}

bool strict_json_next(struct strict_json_walk *walk)
{
	enum strict_json_kind kind = strict_json_kind(walk->rest);
	bool is_first = walk->value.length == 0;
	bool has_keys = is_first ? kind == STRICT_OBJECT : walk->key.length > 0;

	if (is_first && kind != STRICT_OBJECT && kind != STRICT_ARRAY)
		return false;
	walk->rest = slice_skip(walk->rest, is_first);
	if (has_keys)
		walk->key = take_value(&walk->rest);
	walk->value = take_value(&walk->rest);
	return walk->value.length > 0;
}

static enum json_interest read_outermost(struct json_listener *listener,
                                         const struct json_value *value)
{
	(void)listener;
	return value->depth == 0 ? JSON_READ : JSON_SKIP;
}

static void ignore(struct json_listener *listener, const struct json_value *value)
{
	(void)listener;
	(void)value;
}

bool strict_json_is_clear(struct slice value, struct failure *failure)
{
	return strict_json_kind(value) != STRICT_OBJECT ||
	       check(value, &(struct json_listener){.begin = read_outermost, .end = ignore}, failure);
}

static bool key_is(struct slice key, const char *name)
{
	SCOPED(buffer_release) struct buffer plain = buffer_growing(key.length);
	struct slice text = slice_has(key, '\\') ? strict_json_decode(&plain, key, false) : inside(key);

	return name_equal_folded(text, slice_of(name));
}

struct slice strict_json_get(struct slice object, const char *name)
{
	if (strict_json_kind(object) == STRICT_OBJECT)
		for (struct strict_json_walk walk = {.rest = object}; strict_json_next(&walk);)
			if (key_is(walk.key, name))
				return walk.value;
	return (struct slice){0};
}
