#include "policy/file/include.h"

/* A map that is being joined from the maps of several files. */
struct joined {
	struct node *node;
	struct buffer items;
	struct table keys;
};

/* These sections are joined name by name. Any other key belongs to one file. */
static const char *const sections[] = {"secrets", "tools", "sandboxes"};

struct join {
	struct joined root, sections[COUNT_OF(sections)];
	struct buffer paths;
};

static void joined_release(struct joined *map)
{
	buffer_release(&map->items);
	table_release(&map->keys);
}

static void join_release(struct join *join)
{
	joined_release(&join->root);
	for (size_t i = 0; i < COUNT_OF(sections); i++)
		joined_release(&join->sections[i]);
	buffer_release(&join->paths);
}

static void joined_begin(struct loader *loader, struct joined *map, const struct node *first)
{
	map->node = ARENA_NEW(&loader->scratch, struct node, 1);
	*map->node = (struct node){NODE_MAP, first->line, .text = SLICE(""), .path = first->path};
	map->items = buffer_growing(SIZE_MAX / 2);
}

static void joined_end(struct loader *loader, struct joined *map)
{
	if (map->node)
		map->node->items =
			(const void *)arena_copy(&loader->scratch, buffer_slice(&map->items)).data;
}

static bool joined_add(struct loader *loader, struct joined *map, struct item item)
{
	const struct node *earlier = table_get(&map->keys, item.key->text);

	if (earlier)
		return loader_fail(loader, item.key, "\"%.100s\" is defined twice; it is at %s:%u too",
		                   item.key->text.data, earlier->path, earlier->line) ||
		       loader_recover(loader);
	table_put(&map->keys, item.key->text, (void *)item.key);
	buffer_add(&map->items, slice_make(&item, sizeof item));
	map->node->count++;
	return true;
}

static bool add_section(struct loader *loader, struct join *join, struct joined *section,
                        struct item item)
{
	if (!loader_expect_map(loader, item.value))
		return false;
	if (!section->node) {
		joined_begin(loader, section, item.value);
		if (!joined_add(loader, &join->root, (struct item){item.key, section->node}))
			return false;
	}
	for (size_t i = 0; i < item.value->count; i++)
		if (!joined_add(loader, section, item.value->items[i]))
			return false;
	return true;
}

static bool add_key(struct loader *loader, struct join *join, struct item item, bool is_included)
{
	loader->key = item.key->text.data;
	if (is_included && slice_equal(item.key->text, SLICE("version")))
		return true;
	/* Some commands read `state` or `services` without loading the rest. */
	if (is_included && slice_is_listed(item.key->text, "include state services"))
		return loader_fail(loader, item.key, "%s belongs in %s, and not in an included file",
		                   loader->key, loader->path.data) ||
		       loader_recover(loader);
	for (size_t i = 0; i < COUNT_OF(sections); i++)
		if (slice_equal(item.key->text, slice_of(sections[i])))
			return add_section(loader, join, &join->sections[i], item);
	return joined_add(loader, &join->root, item);
}

static bool add_file(struct loader *loader, struct join *join, const struct node *root,
                     bool is_included)
{
	const struct node *version = node_get(root, "version");

	loader->key = "the file";
	if (!loader_expect_map(loader, root) || (version && !read_version(loader, version, NULL)))
		return false;
	for (size_t i = 0; i < root->count; i++)
		if (!add_key(loader, join, root->items[i], is_included))
			return false;
	return true;
}

static bool find_pattern(struct loader *loader, const struct node *node, void *findings)
{
	const char *pattern;

	return loader_expect_text(loader, node) && loader_path(loader, node, node->text, &pattern) &&
	       (find_includes(findings, pattern, loader->path.data, loader->error) ||
	        loader_place(loader, node));
}

static bool find_patterns(struct loader *loader, enum finding_kind kind, struct buffer *findings)
{
	(void)kind;
	return loader_each(loader, loader->includes, find_pattern, findings);
}

const struct node *include_join(struct loader *loader, const struct node *root)
{
	SCOPED(join_release) struct join join = {.paths = buffer_growing(SIZE_MAX / 2)};
	struct slice findings;

	loader->includes = node_get(root, "include");
	if (!loader->includes)
		return root;
	joined_begin(loader, &join.root, root);
	if (!add_file(loader, &join, root, false))
		return NULL;
	loader->key = "include";
	if (!loader_findings(loader, FINDING_INCLUDE, find_patterns, &findings))
		return NULL;
	for (struct finding file; finding_next(&findings, FINDING_INCLUDE, &file);) {
		const char *path = arena_copy(loader->kept, file.place).data;
		const struct node *more = document_parse(file.value, path, &loader->scratch, loader->error);

		if (!more || !add_file(loader, &join, more, true))
			return NULL;
		buffer_add(&join.paths, KEY_OF(path));
	}

	size_t count = buffer_length(&join.paths) / sizeof(const char *);
	loader->policy->included = (struct word_list){
		slice_copy(ARENA_NEW(loader->kept, const char *, count + 1), buffer_slice(&join.paths)),
		count};
	joined_end(loader, &join.root);
	for (size_t i = 0; i < COUNT_OF(sections); i++)
		joined_end(loader, &join.sections[i]);
	loader->key = "the file";
	return join.root.node;
}
