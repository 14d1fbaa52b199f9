#include "policy/file/document.h"

#include "base/buffer.h"
#include "base/table.h"
#include "policy/file/syntax.h"

enum {
	NODE_WEIGHT = 16
};

/* A list or a map that is still being parsed. */
struct level {
	struct node *node;
	struct slice anchor;
	struct buffer items;
	struct table keys;
	const struct node *key;    /* a key whose value comes next */
	const struct node *merged; /* the value of << */
};

struct builder {
	struct arena *arena;
	struct error *error;
	const char *path;
	unsigned line;
	struct level levels[DOCUMENT_DEPTH_MAX];
	size_t depth, node_count, weight;
	struct table anchors; /* only finished nodes, so that no alias can make a cycle */
	const struct node *root;
};

static void level_release(struct level *level)
{
	buffer_release(&level->items);
	table_release(&level->keys);
}

static void builder_release(struct builder *builder)
{
	while (builder->depth)
		level_release(&builder->levels[--builder->depth]);
	table_release(&builder->anchors);
}

static void add_item(struct level *level, struct item item)
{
	buffer_add(&level->items, slice_make(&item, sizeof item));
	level->node->count++;
}

static bool add_key(struct builder *builder, struct level *level, const struct node *key)
{
	const struct node *earlier = table_get(&level->keys, key->text);

	if (key->kind == NODE_LIST || key->kind == NODE_MAP)
		return error_set(builder->error, "a key must be plain text; put it in quotes");
	if (earlier)
		return error_set(builder->error, "the key \"%.100s\" is repeated; it is on line %u too",
		                 key->text.data, earlier->line);
	table_put(&level->keys, key->text, (void *)key);
	level->key = key;
	return true;
}

static bool too_deep(struct builder *builder)
{
	return error_set(builder->error, "lists and maps are nested deeper than the limit of %d levels",
	                 DOCUMENT_DEPTH_MAX);
}

/* Adds a finished node to the list or map around it. */
static bool attach(struct builder *builder, const struct node *node, struct slice anchor)
{
	if (anchor.length)
		table_put(&builder->anchors, anchor, (void *)node);
	if (builder->depth == 0) {
		builder->root = node;
		return true;
	}
	if (builder->depth + node->height > DOCUMENT_DEPTH_MAX)
		return too_deep(builder);

	struct level *level = &builder->levels[builder->depth - 1];
	level->node->weight += node->weight;
	if (level->node->height <= node->height)
		level->node->height = node->height + 1;
	if (level->node->kind == NODE_MAP && !level->key)
		return add_key(builder, level, node);
	if (level->key && level->key->is_merge)
		level->merged = node;
	else
		add_item(level, (struct item){level->key, node});
	level->key = NULL;
	return true;
}

static bool charge(struct builder *builder, size_t weight)
{
	builder->weight += weight;
	if (++builder->node_count > DOCUMENT_NODES_MAX)
		return error_set(builder->error, "the file has more than the limit of %d keys and values",
		                 DOCUMENT_NODES_MAX);
	if (builder->weight > DOCUMENT_WEIGHT_MAX)
		return error_set(builder->error, "aliases expand the file past the limit of %d MiB",
		                 DOCUMENT_WEIGHT_MAX >> 20);
	return true;
}

static struct node *node_new(struct builder *builder, enum node_kind kind, struct slice text)
{
	struct node *node = ARENA_NEW(builder->arena, struct node, 1);

	*node = (struct node){
		.kind = kind,
		.line = builder->line,
		.path = builder->path,
		.text = text.length ? arena_copy(builder->arena, text) : SLICE(""),
		.height = kind == NODE_LIST || kind == NODE_MAP,
		.weight = NODE_WEIGHT + text.length,
	};
	return node;
}

static struct slice keep_anchor(struct builder *builder, const yaml_char_t *anchor)
{
	return anchor ? arena_copy(builder->arena, slice_of((const char *)anchor)) : SLICE("");
}

/* Refuses another program's tag, such as !env, which would otherwise be ignored silently. */
static bool check_tag(struct builder *builder, const yaml_char_t *tag)
{
	static const char *const known[] = {"!",          YAML_STR_TAG, YAML_INT_TAG,
	                                    YAML_SEQ_TAG, YAML_MAP_TAG, "tag:yaml.org,2002:merge"};

	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (!tag || strcmp((const char *)tag, known[i]) == 0)
			return true;
	return error_set(builder->error, "the tag %.100s has no meaning here", (const char *)tag);
}

static bool spells_null(struct slice text)
{
	return text.length == 0 || slice_equal(text, SLICE("~")) ||
	       slice_equal_caseless(text, SLICE("null"));
}

static bool on_scalar(struct builder *builder, const yaml_event_t *event)
{
	struct slice text = slice_make(event->data.scalar.value, event->data.scalar.length);
	bool is_plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
	bool is_null = is_plain && !event->data.scalar.tag && spells_null(text);
	struct node *node = node_new(builder, is_null ? NODE_NULL : NODE_TEXT, text);

	if (slice_has(text, '\0'))
		return error_set(builder->error, "a value holds a NUL");
	node->is_merge = is_plain && slice_equal(text, SLICE("<<"));
	return check_tag(builder, event->data.scalar.tag) && charge(builder, node->weight) &&
	       attach(builder, node, keep_anchor(builder, event->data.scalar.anchor));
}

static bool on_alias(struct builder *builder, const char *name)
{
	const struct node *node = table_get(&builder->anchors, slice_of(name));

	if (!node)
		return error_set(builder->error,
		                 "no anchor &%.100s ends before this alias; if the star is meant as text, "
		                 "put it in quotes",
		                 name);
	return charge(builder, node->weight) && attach(builder, node, SLICE(""));
}

static bool on_start(struct builder *builder, enum node_kind kind, const yaml_char_t *anchor,
                     const yaml_char_t *tag)
{
	if (builder->depth == DOCUMENT_DEPTH_MAX)
		return too_deep(builder);
	builder->levels[builder->depth++] = (struct level){
		.node = node_new(builder, kind, SLICE("")),
		.anchor = keep_anchor(builder, anchor),
		.items = buffer_growing(SIZE_MAX / 2),
	};
	return check_tag(builder, tag) && charge(builder, NODE_WEIGHT);
}

/* A map's own keys win over merged ones, and an earlier merge over a later one. */
static bool merge(struct builder *builder, struct level *level)
{
	const struct node *merged = level->merged;
	bool is_list = merged->kind == NODE_LIST;

	for (size_t i = 0; i < (is_list ? merged->count : 1); i++) {
		const struct node *map = is_list ? merged->items[i].value : merged;
		if (map->kind != NODE_MAP) {
			builder->line = ((const struct node *)table_get(&level->keys, SLICE("<<")))->line;
			return error_set(builder->error, "<< takes a map, or a list of maps");
		}
		for (const struct item *item = map->items; item < map->items + map->count; item++)
			if (table_add(&level->keys, item->key->text, (void *)item->key))
				add_item(level, *item);
	}
	return true;
}

static bool on_end(struct builder *builder)
{
	SCOPED(level_release) struct level level = builder->levels[--builder->depth];

	if (level.merged && !merge(builder, &level))
		return false;
	level.node->items = (const void *)arena_copy(builder->arena, buffer_slice(&level.items)).data;
	return attach(builder, level.node, level.anchor);
}

static bool on_event(struct builder *builder, const yaml_event_t *event)
{
	builder->line = (unsigned)event->start_mark.line + 1;
	switch (event->type) {
	case YAML_DOCUMENT_START_EVENT:
		return !builder->root ||
		       error_set(builder->error, "a second document starts here; the file holds only one");
	case YAML_SCALAR_EVENT:
		return on_scalar(builder, event);
	case YAML_ALIAS_EVENT:
		return on_alias(builder, (const char *)event->data.alias.anchor);
	case YAML_SEQUENCE_START_EVENT:
		return on_start(builder, NODE_LIST, event->data.sequence_start.anchor,
		                event->data.sequence_start.tag);
	case YAML_MAPPING_START_EVENT:
		return on_start(builder, NODE_MAP, event->data.mapping_start.anchor,
		                event->data.mapping_start.tag);
	case YAML_SEQUENCE_END_EVENT:
	case YAML_MAPPING_END_EVENT:
		return builder->depth && on_end(builder);
	default:
		return true;
	}
}

static bool build(struct builder *builder, struct slice text)
{
	SCOPED(yaml_parser_delete) yaml_parser_t parser;

	syntax_begin(&parser, text);
	for (;;) {
		SCOPED(yaml_event_delete) yaml_event_t event = {0};
		if (!yaml_parser_parse(&parser, &event)) {
			builder->line = syntax_explain(&parser, text, builder->error);
			return false;
		}
		if (event.type == YAML_STREAM_END_EVENT)
			return true;
		if (!on_event(builder, &event))
			return false;
	}
}

const struct node *document_parse(struct slice text, const char *path, struct arena *arena,
                                  struct error *error)
{
	SCOPED(builder_release) struct builder builder = {.arena = arena, .error = error, .path = path};

	if (!build(&builder, text)) {
		error_write_prefix(error, "%s:%u", path, builder.line);
		return NULL;
	}
	builder.line = 1;
	return builder.root ? builder.root : node_new(&builder, NODE_NULL, SLICE(""));
}

const struct node *node_get(const struct node *map, const char *key)
{
	for (size_t i = 0; map->kind == NODE_MAP && i < map->count; i++)
		if (slice_equal(map->items[i].key->text, slice_of(key)))
			return map->items[i].value;
	return NULL;
}
