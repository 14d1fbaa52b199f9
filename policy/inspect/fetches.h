/* A model service's `fetches`: the places in a JSON request that can make the provider fetch. */
#pragma once

#include "base/buffer.h"
#include "policy/rules/name_list.h"

enum {
	FETCH_KEY_MAX = 63,
	FETCH_PATH_KEYS_MAX = 8,
};

/* The values that may stand at a place. A rule without lists allows none. */
struct fetch_rule {
	struct names allowed, refused;
	struct slice switched; /* a value that also passes where the key `switch_key` is false */
	const char *switch_key;
};

/* The last keys that lead to a value, or with `is_anchored` all of them. Arrays do not count. */
struct fetch_path {
	const char *text;
	struct slice keys[FETCH_PATH_KEYS_MAX]; /* as fetch_key_add() writes them; "*" for any */
	size_t key_count;
	bool is_anchored;
	const struct fetch_rule *rule; /* NULL for a place that holds the user's own data */
};

struct fetches {
	struct fetch_path *paths;
	size_t count;
};

/* Adds a key in lower case and without underscores, since Google reads fileUri and file_uri. */
void fetch_key_add(struct buffer *out, struct slice key);

/* The first path that fits these keys, which start at the outermost object. NULL if none does. */
const struct fetch_path *fetches_find(const struct fetches *fetches, const struct slice *keys,
                                      size_t count);

/*
 * A quick test for the many keys that end no path: fetches_find() gives NULL unless the bit of the
 * last key is among the bits of the paths.
 */
uint64_t fetches_last_key_bits(const struct fetches *fetches);

static inline uint64_t fetch_key_bit(struct slice key)
{
	return UINT64_C(1) << (key.length ? 5 * key.length + (uint8_t)key.data[0] : 0) % 64;
}

/* Whether the rule allows this string, which has at most ACT_NAME_MAX bytes. */
bool fetch_rule_passes(const struct fetch_rule *rule, struct slice value);

static inline bool fetch_rule_has_lists(const struct fetch_rule *rule)
{
	return rule->allowed.count || rule->refused.count;
}
