#include "policy/file/service/fetches.h"

struct fetch_builder {
	struct fetches *fetches;
	struct fetch_rule *rule; /* NULL for a path of `user_data` */
};

static bool read_path(struct loader *loader, const struct node *node, void *into)
{
	const struct fetch_builder *builder = into;
	struct fetch_path *path = &builder->fetches->paths[builder->fetches->count++];
	struct slice rest = node->text, key;

	path->rule = builder->rule;
	path->is_anchored = slice_take_prefix(&rest, SLICE("."));
	path->text = arena_copy(loader->kept, rest).data;
	for (bool has_more = true; has_more;) {
		char room[FETCH_KEY_MAX];
		struct buffer plain = buffer_fixed(room, sizeof room);

		has_more = slice_cut(&rest, '.', &key);
		fetch_key_add(&plain, key);
		if (!slice_is_token(buffer_slice(&plain)) || key.length > FETCH_KEY_MAX ||
		    path->key_count == FETCH_PATH_KEYS_MAX)
			return loader_fail(loader, node,
			                   "%s takes up to %d keys with dots between, such as tools.type",
			                   loader->key, FETCH_PATH_KEYS_MAX);
		path->keys[path->key_count++] = arena_copy(loader->kept, buffer_slice(&plain));
	}
	return true;
}

static bool read_paths(struct loader *loader, const struct node *list, void *into)
{
	struct fetches *fetches = ((struct fetch_builder *)into)->fetches;
	const struct fetch_path *old = fetches->paths;

	fetches->paths =
		ARENA_NEW(loader->kept, struct fetch_path, fetches->count + loader_count(list));
	for (size_t i = 0; i < fetches->count; i++)
		fetches->paths[i] = old[i];
	return loader_each(loader, list, read_path, into);
}

static bool read_value(struct loader *loader, const struct node *node, void *into)
{
	return loader_name_pattern(loader, node, "value", into);
}

static bool read_allowed(struct loader *loader, const struct node *list, void *into)
{
	return loader_each(loader, list, read_value, &((struct fetch_builder *)into)->rule->allowed);
}

static bool read_refused(struct loader *loader, const struct node *list, void *into)
{
	struct fetch_rule *rule = ((struct fetch_builder *)into)->rule;

	rule->refused.any_case = true;
	return rule->allowed.count ? loader_fail(loader, list, "give \"allow\" or \"refuse\", not both")
	                           : loader_each(loader, list, read_value, &rule->refused);
}

static bool read_switch(struct loader *loader, const struct node *map, void *into)
{
	struct fetch_rule *rule = ((struct fetch_builder *)into)->rule;

	if (map->kind != NODE_MAP || map->count != 1 || map->items[0].value->text.length == 0)
		return loader_fail(loader, map, "allow_if_false takes one value and a key: {VALUE: KEY}");
	rule->switched = arena_copy(loader->kept, map->items[0].key->text);
	rule->switch_key = loader_keep(loader, map->items[0].value);
	return true;
}

static bool read_fetch(struct loader *loader, const struct node *node, void *into)
{
	static const struct key keys[] = {
		{"at", read_paths},
		{"allow", read_allowed},
		{"refuse", read_refused},
		{"allow_if_false", read_switch},
		{0},
	};
	struct fetch_builder builder = {into, ARENA_NEW(loader->kept, struct fetch_rule, 1)};

	return loader_keys(loader, node, keys, &builder) &&
	       (node_get(node, "at") || loader_fail(loader, node, "an item of fetches needs \"at\""));
}

bool read_fetches(struct loader *loader, const struct node *value, void *into)
{
	return loader_each(loader, value, read_fetch, &((struct service_spec *)into)->fetches);
}

bool read_user_data(struct loader *loader, const struct node *value, void *into)
{
	return read_paths(loader, value,
	                  &(struct fetch_builder){.fetches = &((struct service_spec *)into)->fetches});
}
