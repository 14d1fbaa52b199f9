#include "policy/inspect/fetches.h"

void fetch_key_add(struct buffer *out, struct slice key)
{
	for (size_t i = 0; i < key.length; i++)
		if (key.data[i] != '_')
			buffer_add_byte(out, ascii_lower(key.data[i]));
}

static bool fits(const struct fetch_path *path, const struct slice *keys, size_t count)
{
	if (path->is_anchored ? count != path->key_count : count < path->key_count)
		return false;
	for (size_t i = path->key_count; i-- > 0;)
		if (!slice_equal(path->keys[i], keys[--count]) && !slice_equal(path->keys[i], SLICE("*")))
			return false;
	return true;
}

const struct fetch_path *fetches_find(const struct fetches *fetches, const struct slice *keys,
                                      size_t count)
{
	for (size_t i = 0; i < fetches->count; i++)
		if (fits(&fetches->paths[i], keys, count))
			return &fetches->paths[i];
	return NULL;
}

uint64_t fetches_last_key_bits(const struct fetches *fetches)
{
	uint64_t bits = 0;

	for (size_t i = 0; i < fetches->count; i++) {
		struct slice last = fetches->paths[i].keys[fetches->paths[i].key_count - 1];
		bits |= slice_equal(last, SLICE("*")) ? UINT64_MAX : fetch_key_bit(last);
	}
	return bits;
}

bool fetch_rule_passes(const struct fetch_rule *rule, struct slice value)
{
	if (rule->refused.count)
		return !names_match(&rule->refused, value);
	return names_match(&rule->allowed, value);
}
