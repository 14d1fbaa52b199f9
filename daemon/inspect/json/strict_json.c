#include "daemon/inspect/json/strict_json.h"

#include "base/codec/encoding.h"
#include "base/hash.h"
#include "base/json/reader.h"
#include "base/text/name.h"

#include <stdlib.h>

/* Keyed hashes of the keys of the open objects. A chance collision can only cause a refusal. */
struct keys {
	struct buffer hashes, scratch;
	bool folds;        /* keys that differ only in letter case count as equal */
	const char *fault; /* the first one found, or NULL */
};

/* An open object or array. */
struct level {
	bool is_visited; /* the visitor sees its members */
	struct slice owner;
	size_t objects;                   /* how many are open, including this one */
	size_t first_exact, first_folded; /* where its keys start among the hashes */
};

struct pass {
	strict_json_visitor *visit;
	void *context;
	struct keys exact, folded; /* of all objects, and of the visited ones */
	struct slice key;          /* of the value that comes next */
	struct level levels[1 + JSON_DEPTH_MAX];
};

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

static struct keys keys_new(bool folds)
{
	return (struct keys){buffer_growing(SIZE_MAX / 2), buffer_growing(STRICT_JSON_MAX), folds,
	                     NULL};
}

static void keys_release(struct keys *keys)
{
	buffer_release(&keys->hashes);
	buffer_release(&keys->scratch);
}

static void keys_add(struct keys *keys, struct slice key)
{
	buffer_truncate(&keys->scratch, 0);
	struct slice text = strict_json_decode(&keys->scratch, key, keys->folds);
	buffer_add_number(&keys->hashes, hash_bytes(text), sizeof(uint64_t));
	if (keys->folds && !keys->fault && slice_has(text, '\0'))
		keys->fault = "a JSON key holds NUL";
}

static int compare_hashes(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(uint64_t));
}

/* Checks that the keys from this offset on all differ, and forgets them. */
static void keys_close(struct keys *keys, size_t from)
{
	size_t count = (buffer_length(&keys->hashes) - from) / sizeof(uint64_t);

	if (count > 1) {
		char *hash = keys->hashes.data + keys->hashes.start + from;
		qsort(hash, count, sizeof(uint64_t), compare_hashes);
		for (size_t i = 1; i < count && !keys->fault; i++, hash += sizeof(uint64_t))
			if (compare_hashes(hash, hash + sizeof(uint64_t)) == 0)
				keys->fault = keys->folds ? "two JSON keys differ only in letter case"
				                          : "a JSON key is repeated";
	}
	buffer_truncate(&keys->hashes, from);
}

static bool is_utf8(struct slice text)
{
	uint32_t c;

	for (size_t at = 0, length; at < text.length; at += length) {
		length = (uint8_t)text.data[at] < 0x80 ? 1 : utf8_decode(slice_skip(text, at), &c);
		if (length == 0)
			return false;
	}
	return true;
}

static struct slice with_quotes(struct slice text)
{
	return slice_make(text.data - 1, text.length + 2);
}

/* `rest` follows the event, and `depth` counts the objects and arrays that are open after it. */
static void visit_value(struct pass *pass, struct json_event event, struct slice rest, size_t depth)
{
	bool is_object = event.token == JSON_TOKEN_OBJECT;
	bool opens = is_object || event.token == JSON_TOKEN_ARRAY;
	const struct level *around = &pass->levels[depth - opens];
	struct strict_json_place place = {pass->key, event.text, around->owner, around->objects};

	if (opens)
		place.value.length += rest.length;
	else if (event.token == JSON_TOKEN_STRING)
		place.value = with_quotes(event.text);
	pass->key = (struct slice){0};

	bool is_visited = around->is_visited && pass->visit(&place, pass->context);
	if (opens)
		pass->levels[depth] = (struct level){
			is_visited, is_object ? place.value : around->owner, around->objects + is_object,
			buffer_length(&pass->exact.hashes), buffer_length(&pass->folded.hashes)};
}

static void take_event(struct pass *pass, struct json_event event, struct slice rest, size_t depth)
{
	if (event.token == JSON_TOKEN_KEY) {
		pass->key = with_quotes(event.text);
		keys_add(&pass->exact, pass->key);
		if (pass->levels[depth].is_visited)
			keys_add(&pass->folded, pass->key);
	} else if (event.token == JSON_TOKEN_CLOSE) {
		keys_close(&pass->exact, pass->levels[depth + 1].first_exact);
		keys_close(&pass->folded, pass->levels[depth + 1].first_folded);
	} else {
		visit_value(pass, event, rest, depth);
	}
}

static bool read_all(struct pass *pass, struct slice text, struct failure *failure)
{
	struct json_reader reader = {0};
	struct json_event event;

	for (struct slice rest = text;; take_event(pass, event, rest, reader.depth)) {
		event = json_reader_next(&reader, &rest);
		if (event.token == JSON_TOKEN_TOO_DEEP)
			return failure_set(failure, REASON_TOO_LARGE, "the JSON is more than 128 levels deep");
		/* Only a number that is the whole document may be partial. */
		if (event.token == JSON_TOKEN_NONE || event.token == JSON_TOKEN_INVALID ||
		    (event.is_partial && !json_reader_is_whole(&reader)))
			break;
	}
	if (!json_reader_is_whole(&reader) || !is_utf8(text))
		return failure_malformed(failure, "the body is not JSON in UTF-8");

	const char *fault = pass->exact.fault ? pass->exact.fault : pass->folded.fault;
	return !fault || failure_malformed(failure, fault);
}

bool strict_json_visit(struct slice text, strict_json_visitor *visit, void *context,
                       struct failure *failure)
{
	if (text.length > STRICT_JSON_MAX)
		return failure_set(failure, REASON_TOO_LARGE, "the JSON is larger than 16 MiB");

	struct pass pass = {visit, context, keys_new(false), keys_new(true),
	                    .levels[0].is_visited = visit != NULL};
	bool is_valid = read_all(&pass, text, failure);
	keys_release(&pass.exact);
	keys_release(&pass.folded);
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
	if (!strict_json_visit(text, NULL, NULL, failure))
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

bool strict_json_is_clear(struct slice value, struct failure *failure)
{
	SCOPED(keys_release) struct keys keys = keys_new(true);

	if (strict_json_kind(value) != STRICT_OBJECT)
		return true;
	for (struct strict_json_walk walk = {.rest = value}; strict_json_next(&walk);)
		keys_add(&keys, walk.key);
	keys_close(&keys, 0);
	return !keys.fault || failure_malformed(failure, keys.fault);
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
