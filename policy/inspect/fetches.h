/* A model service's `fetches`: the places in a JSON request that can have the provider fetch. */
#pragma once

#include "base/buffer.h"
#include "policy/rules/name_list.h"

enum {
	FETCH_KEY_MAX = 63,
	FETCH_PATH_KEYS_MAX = 8,
};

/* Without lists, nothing may stand at the place. */
struct fetch_rule {
	struct names allowed, refused;
	struct slice switched; /* a value that also passes where the key `switch_key` is false */
	const char *switch_key;
};

/* The last keys on the way to a value, or with `is_anchored` all of them. Arrays do not count. */
struct fetch_path {
	const char *text;
	struct slice keys[FETCH_PATH_KEYS_MAX]; /* as fetch_key_add() writes them; "*" for any */
	size_t key_count;
	bool is_anchored;
	const struct fetch_rule *rule; /* NULL where the user's own data stands */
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

/* Whether this string, of at most ACT_NAME_MAX bytes, may stand there. */
bool fetch_rule_passes(const struct fetch_rule *rule, struct slice value);

static inline bool fetch_rule_has_lists(const struct fetch_rule *rule)
{
	return rule->allowed.count || rule->refused.count;
}
