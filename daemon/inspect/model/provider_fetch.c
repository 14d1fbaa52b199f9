#include "daemon/inspect/model/provider_fetch.h"

#include "base/json/reader.h"
#include "base/text/word.h"
#include "daemon/inspect/json/strict_json.h"
#include "policy/inspect/intent.h"

/* The index into each array is the number of objects around a value, minus one. */
struct search {
	const struct fetches *fetches;
	struct buffer *feature;
	size_t lookahead; /* the bytes that may still be read ahead, which keeps the search linear */
	struct slice keys[JSON_DEPTH_MAX], keys_as_sent[JSON_DEPTH_MAX];
	const struct fetch_path *paths[JSON_DEPTH_MAX];
	char room[JSON_DEPTH_MAX][FETCH_KEY_MAX + 1];
};

static void enter_member(struct search *search, struct slice key, size_t level)
{
	char room[FETCH_KEY_MAX + 1];
	struct buffer folded = buffer_fixed(room, sizeof room);
	struct buffer plain = buffer_fixed(search->room[level], sizeof room);

	fetch_key_add(&plain, strict_json_decode(&folded, key, true));
	search->keys[level] = buffer_slice(&plain);
	search->keys_as_sent[level] = key;
	search->paths[level] = fetches_find(search->fetches, search->keys, level + 1);
}

/* Only the exact key counts: a provider would ignore another spelling, and leave the fetch on. */
static bool is_switched_off(struct search *search, const struct fetch_rule *rule,
                            struct slice owner)
{
	for (struct strict_json_walk walk = {.rest = owner}; strict_json_next(&walk);) {
		size_t distance = (size_t)(walk.value.data - owner.data);

		if (!slice_equal(slice_head(slice_skip(walk.key, 1), walk.key.length - 2),
		                 slice_of(rule->switch_key)))
			continue;
		if (distance > search->lookahead)
			return false;
		search->lookahead -= distance;
		return slice_equal(walk.value, SLICE("false"));
	}
	return false;
}

/* Whether the text is safe to put in a record, as the name of a tool or a model is. */
static bool is_label(struct slice text)
{
	return text.length && text.length <= FETCH_KEY_MAX && word_has_only(text, "_-.:/") &&
	       slice_find(text, SLICE("//")) == text.length;
}

static void name_feature(struct search *search, size_t level, struct slice value)
{
	struct slice path = slice_of(search->paths[level]->text), key = search->keys_as_sent[level];

	key = slice_make(key.data + 1, key.length - 2);
	if (slice_ends_with(path, SLICE("*")) && is_label(key))
		buffer_format(search->feature, "%.*s%.*s", (int)path.length - 1, path.data,
		              SLICE_ARGS(key));
	else
		buffer_add(search->feature, path);
	if (slice_is_listed(search->keys[level], "type id model models") && is_label(value))
		buffer_format(search->feature, "=%.*s", SLICE_ARGS(value));
}

static void judge(struct search *search, const struct strict_json_place *place,
                  const struct fetch_rule *rule)
{
	char room[ACT_NAME_MAX];
	struct buffer out = buffer_fixed(room, sizeof room);
	struct slice value = strict_json_decode(&out, place->value, false);

	/*
	 * A long value is cut. Its start can match the allowed list, but cannot rule out the refused
	 * one.
	 */
	if (fetch_rule_passes(rule, value) && !(out.overflowed && rule->refused.count))
		return;
	if (!rule->switch_key || !slice_equal(value, rule->switched) ||
	    !is_switched_off(search, rule, place->owner))
		name_feature(search, place->depth - 1, value);
}

static bool visit(const struct strict_json_place *place, void *context)
{
	struct search *search = context;
	enum strict_json_kind kind = strict_json_kind(place->value);

	if (place->depth == 0 || buffer_length(search->feature))
		return place->depth == 0;
	if (place->key.length)
		enter_member(search, place->key, place->depth - 1);

	const struct fetch_path *path = search->paths[place->depth - 1];
	if (!path || !path->rule)
		return !path;
	if (kind != STRICT_NULL && kind != STRICT_ARRAY &&
	    !(kind == STRICT_OBJECT && fetch_rule_has_lists(path->rule)))
		judge(search, place, path->rule);
	return true;
}

bool provider_fetch_find(const struct fetches *fetches, struct slice body, struct buffer *feature,
                         struct failure *failure)
{
	struct search search = {fetches, feature, .lookahead = body.length};

	return strict_json_visit(body, visit, &search, failure);
}
