#include "daemon/inspect/json/strict_json.h"

#include "base/codec/encoding.h"
#include "base/hash.h"
#include "base/json/pointer.h"
#include "daemon/inspect/json/strict_string.h"

#include <stdlib.h>

/* Keyed hashes of the keys of the open objects. A chance collision could only refuse. */
struct keys {
	struct buffer hashes, scratch;
	bool folds;
};

struct level {
	bool is_object;
	size_t objects, first_key;
	struct slice owner;
};

struct tour {
	struct slice rest;
	strict_json_visitor *visit;
	void *context;
	struct keys keys;
	size_t depth;
	struct level levels[1 + JSON_DEPTH_MAX];
};

static bool is_filler(char c)
{
	return c == ',' || c == ':' || (uint8_t)c <= ' ';
}

static struct slice skip_filler(struct slice text)
{
	size_t at = 0;

	while (at < text.length && is_filler(text.data[at]))
		at++;
	return slice_skip(text, at);
}

/* Empty at a closing bracket. */
static struct slice take_value(struct slice *text)
{
	struct slice start = skip_filler(*text);
	size_t at = 0, depth = 0;

	while (at < start.length) {
		char c = start.data[at];
		bool closes = c == '}' || c == ']';
		if (depth == 0 && (closes || is_filler(c)))
			break;
		depth = c == '{' || c == '[' ? depth + 1 : depth - closes;
		at += c == '"' ? strict_string_length(slice_skip(start, at)) : 1;
	}
	*text = slice_skip(start, at);
	return slice_head(start, at);
}

static struct keys keys_new(bool folds)
{
	return (struct keys){buffer_growing(SIZE_MAX / 2), buffer_growing(STRICT_JSON_MAX), folds};
}

static void keys_release(struct keys *keys)
{
	buffer_release(&keys->hashes);
	buffer_release(&keys->scratch);
}

static bool keys_add(struct keys *keys, struct slice key, struct failure *failure)
{
	buffer_truncate(&keys->scratch, 0);
	struct slice text = strict_string_decode(&keys->scratch, key, keys->folds);
	buffer_add_number(&keys->hashes, hash_bytes(text), sizeof(uint64_t));
	return !keys->folds || !slice_has(text, '\0') ||
	       failure_malformed(failure, "a JSON key holds NUL");
}

static int compare_hashes(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(uint64_t));
}

/* Forgets the keys from this offset on, and tells whether they all differed. */
static bool keys_close(struct keys *keys, size_t from, struct failure *failure)
{
	size_t count = (buffer_length(&keys->hashes) - from) / sizeof(uint64_t);
	bool differ = true;

	if (count > 1) {
		char *first = keys->hashes.data + keys->hashes.start + from;
		qsort(first, count, sizeof(uint64_t), compare_hashes);
		for (size_t i = 1; i < count && differ; i++, first += sizeof(uint64_t))
			differ = compare_hashes(first, first + sizeof(uint64_t)) != 0;
	}
	buffer_truncate(&keys->hashes, from);
	return differ ||
	       failure_malformed(failure, keys->folds ? "two JSON keys differ only in letter case"
	                                              : "a JSON key is repeated");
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

bool strict_json_read(struct slice text, struct slice *value, struct failure *failure)
{
	if (text.length > STRICT_JSON_MAX)
		return failure_set(failure, REASON_TOO_LARGE, "the JSON is larger than 16 MiB");
	enum json_search syntax = json_scan(text, SLICE(""), value);
	if (syntax == JSON_TOO_DEEP)
		return failure_set(failure, REASON_TOO_LARGE, "the JSON is more than 128 levels deep");
	if (syntax != JSON_FOUND || !is_utf8(text))
		return failure_malformed(failure, "the body is not JSON in UTF-8");
	*value = take_value(&text);
	return strict_json_tour(*value, NULL, NULL, failure);
}

bool strict_json_is_clear(struct slice value, struct failure *failure)
{
	SCOPED(keys_release) struct keys keys = keys_new(true);

	if (strict_json_kind(value) != STRICT_OBJECT)
		return true;
	for (struct strict_json_walk walk = {.rest = value}; strict_json_next(&walk);)
		if (!keys_add(&keys, walk.key, failure))
			return false;
	return keys_close(&keys, 0, failure);
}

static bool is_container(struct slice value)
{
	return strict_json_kind(value) == STRICT_ARRAY || strict_json_kind(value) == STRICT_OBJECT;
}

/* Takes the next value, or only its opening bracket if the tour goes into it. */
static bool tour_step(struct tour *tour, struct failure *failure)
{
	const struct level *around = &tour->levels[tour->depth];
	struct strict_json_place place = {.depth = around->objects, .owner = around->owner};

	if (around->is_object) {
		place.key = take_value(&tour->rest);
		if (!keys_add(&tour->keys, place.key, failure))
			return false;
	}
	tour->rest = skip_filler(tour->rest);
	place.value = is_container(tour->rest) ? tour->rest : take_value(&tour->rest);

	bool enters = !tour->visit || tour->visit(&place, tour->context);
	if (!is_container(place.value))
		return true;
	if (!enters || tour->depth == JSON_DEPTH_MAX) {
		take_value(&tour->rest);
		return true;
	}
	bool is_object = strict_json_kind(place.value) == STRICT_OBJECT;
	tour->levels[++tour->depth] =
		(struct level){is_object, around->objects + is_object, buffer_length(&tour->keys.hashes),
	                   is_object ? place.value : around->owner};
	tour->rest = slice_skip(tour->rest, 1);
	return true;
}

/* Without a visitor it enters everything, and refuses only keys that are the very same. */
bool strict_json_tour(struct slice value, strict_json_visitor *visit, void *context,
                      struct failure *failure)
{
	struct tour tour = {value, visit, context, keys_new(visit != NULL), .depth = 0};
	bool is_sound = true;

	while (is_sound && (tour.rest = skip_filler(tour.rest)).length) {
		if (tour.depth && (tour.rest.data[0] == '}' || tour.rest.data[0] == ']')) {
			is_sound = keys_close(&tour.keys, tour.levels[tour.depth--].first_key, failure);
			tour.rest = slice_skip(tour.rest, 1);
		} else {
			is_sound = tour_step(&tour, failure);
		}
	}
	keys_release(&tour.keys);
	return is_sound;
}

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

struct slice strict_json_get(struct slice object, const char *name)
{
	if (strict_json_kind(object) == STRICT_OBJECT)
		for (struct strict_json_walk walk = {.rest = object}; strict_json_next(&walk);)
			if (strict_string_is(walk.key, name))
				return walk.value;
	return (struct slice){0};
}
