#include "daemon/inspect/model/provider_fetch.h"

#include "base/hash.h"
#include "base/json/reader.h"
#include "base/memory.h"
#include "base/text/name.h"
#include "base/text/word.h"
#include "policy/inspect/intent.h"

#include <assert.h>
#include <stdlib.h>

static_assert((size_t)JSON_TEXT_MAX == ACT_NAME_MAX, "a rule judges as much text as a pass keeps");

/* A `switch_key` of an open object. It may come before or after the value that needs it. */
struct fetch_switch {
	size_t objects; /* how many are open, including that one */
	uint64_t key_hash;
	bool is_off;
	struct buffer feature; /* what the object asks for unless the switch is off */
	struct fetch_switch *next;
};

/* The index into each array is the number of objects around a value, minus one. */
struct fetch_search {
	struct json_listener listener;
	const struct fetches *fetches;
	uint64_t last_key_bits;
	struct buffer feature;
	size_t objects;                /* how many are open */
	struct fetch_switch *switches; /* those of the innermost object come first */
	struct slice keys[JSON_DEPTH_MAX];
	struct member {
		const struct fetch_path *path;
		char folded[FETCH_KEY_MAX + 1], sent[FETCH_KEY_MAX + 1];
		size_t sent_length;
	} members[JSON_DEPTH_MAX];
};

static struct fetch_search *search_of(struct json_listener *listener)
{
	return CONTAINER_OF(listener, struct fetch_search, listener);
}

static void enter_member(struct fetch_search *search, struct slice key)
{
	size_t level = search->objects - 1;
	struct member *member = &search->members[level];
	size_t length = 0;

	member->sent_length = size_min(key.length, sizeof member->sent);
	slice_copy(member->sent, slice_head(key, sizeof member->sent));
	while (key.length && length < sizeof member->folded) {
		member->folded[length] = name_take_folded(&key);
		length += member->folded[length] != '_';
	}
	search->keys[level] = slice_make(member->folded, length);
	member->path = fetch_key_bit(search->keys[level]) & search->last_key_bits
	                   ? fetches_find(search->fetches, search->keys, level + 1)
	                   : NULL;
}

static struct fetch_switch *find_switch(struct fetch_search *search, struct slice key)
{
	uint64_t hash = hash_bytes(key);
	struct fetch_switch *each = search->switches;

	for (; each && each->objects == search->objects; each = each->next)
		if (each->key_hash == hash)
			return each;
	each = NEW(struct fetch_switch);
	*each = (struct fetch_switch){search->objects, hash, false, buffer_growing(ACT_NAME_MAX),
	                              search->switches};
	return search->switches = each;
}

/* Only the exact key counts: a provider would ignore another spelling, and leave the fetch on. */
static void note_false(struct fetch_search *search, struct slice key)
{
	for (size_t i = 0; i < search->fetches->count; i++) {
		const struct fetch_rule *rule = search->fetches->paths[i].rule;
		if (rule && rule->switch_key && slice_equal(key, slice_of(rule->switch_key)))
			find_switch(search, key)->is_off = true;
	}
}

static void close_object(struct fetch_search *search)
{
	while (search->switches && search->switches->objects == search->objects) {
		struct fetch_switch *first = search->switches;

		if (!first->is_off && buffer_length(&search->feature) == 0)
			buffer_add(&search->feature, buffer_slice(&first->feature));
		search->switches = first->next;
		buffer_release(&first->feature);
		free(first);
	}
	search->objects--;
}

/* Whether the text is safe to put in a record, as the name of a tool or a model is. */
static bool is_label(struct slice text)
{
	return text.length && text.length <= FETCH_KEY_MAX && word_has_only(text, "_-.:/") &&
	       slice_find(text, SLICE("//")) == text.length;
}

static void name_feature(const struct fetch_search *search, struct buffer *out, struct slice value)
{
	const struct member *member = &search->members[search->objects - 1];
	struct slice path = slice_of(member->path->text);
	struct slice key = slice_make(member->sent, member->sent_length);

	if (buffer_length(out))
		return;
	if (slice_ends_with(path, SLICE("*")) && is_label(key))
		buffer_format(out, "%.*s%.*s", (int)path.length - 1, path.data, SLICE_ARGS(key));
	else
		buffer_add(out, slice_head(path, ACT_NAME_MAX));
	if (slice_is_listed(search->keys[search->objects - 1], "type id model models") &&
	    is_label(value))
		buffer_format(out, "=%.*s", SLICE_ARGS(value));
}

static void judge(struct fetch_search *search, const struct fetch_rule *rule, struct slice text)
{
	/*
	 * A long value is cut. Its start can match the allowed list, but cannot rule out the refused
	 * one.
	 */
	if (fetch_rule_passes(rule, slice_head(text, JSON_TEXT_MAX)) &&
	    !(text.length > JSON_TEXT_MAX && rule->refused.count))
		return;
	if (rule->switch_key && slice_equal(text, rule->switched))
		name_feature(search, &find_switch(search, slice_of(rule->switch_key))->feature, text);
	else
		name_feature(search, &search->feature, text);
}

static enum json_interest begin_member(struct fetch_search *search, const struct json_value *value)
{
	if (value->has_key)
		enter_member(search, value->key);

	const struct fetch_path *path = search->members[search->objects - 1].path;
	if (value->kind == STRICT_OTHER)
		return value->has_key || path ? JSON_READ : JSON_SKIP;
	if (value->kind == STRICT_NULL || (path ? !path->rule : value->kind == STRICT_STRING))
		return JSON_SKIP;
	if (path && value->kind == STRICT_OBJECT && !fetch_rule_has_lists(path->rule))
		judge(search, path->rule, SLICE(""));
	return JSON_READ;
}

static enum json_interest begin(struct json_listener *listener, const struct json_value *value)
{
	struct fetch_search *search = search_of(listener);
	enum json_interest interest = JSON_SKIP;

	if (search->objects && buffer_length(&search->feature) == 0)
		interest = begin_member(search, value);
	else if (!search->objects && (value->kind == STRICT_OBJECT || value->kind == STRICT_ARRAY))
		interest = JSON_READ;
	search->objects += interest == JSON_READ && value->kind == STRICT_OBJECT;
	return interest;
}

static void end(struct json_listener *listener, const struct json_value *value)
{
	struct fetch_search *search = search_of(listener);

	if (value->kind == STRICT_OBJECT)
		close_object(search);
	if (value->kind == STRICT_OBJECT || value->kind == STRICT_ARRAY)
		return;

	const struct fetch_path *path = search->members[search->objects - 1].path;
	if (value->kind == STRICT_OTHER && value->has_key && slice_equal(value->text, SLICE("false")))
		note_false(search, value->key);
	if (path && path->rule)
		judge(search, path->rule, value->kind == STRICT_STRING ? value->text : SLICE(""));
}

struct fetch_search *fetch_search_new(const struct fetches *fetches, struct json_pass *pass)
{
	struct fetch_search *search = NEW(struct fetch_search);

	search->listener = (struct json_listener){.begin = begin, .end = end};
	fetch_search_renew(search, fetches);
	search->feature = buffer_growing(ACT_NAME_MAX);
	json_pass_listen(pass, &search->listener);
	return search;
}

void fetch_search_free(struct fetch_search *search)
{
	while (search->objects)
		close_object(search);
	buffer_release(&search->feature);
	free(search);
}

void fetch_search_renew(struct fetch_search *search, const struct fetches *fetches)
{
	search->fetches = fetches;
	search->last_key_bits = fetches_last_key_bits(fetches);
	for (size_t level = 0; level < search->objects; level++)
		search->members[level].path = fetches_find(fetches, search->keys, level + 1);
}

struct slice fetch_search_feature(const struct fetch_search *search)
{
	return buffer_slice(&search->feature);
}
