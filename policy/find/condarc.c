#include "policy/find/condarc.h"

#include "policy/file/document.h"

#define KEYS "channels channel_alias default_channels"
#define MAP_KEYS "custom_channels custom_multichannels mirrored_channels"

enum {
	/* Further entries are ignored, because each channel is looked up among all of them. */
	ENTRIES_MAX = 256
};

/* One value of a setting. In a map, it is under `name`. */
struct condarc_entry {
	struct slice key, name, value;
	const char *place;
	size_t index;
	struct condarc_entry *next;
};

struct walk {
	const struct condarc *condarc;
	condarc_visitor *visit;
	void *context;
};

static void add(struct condarc *condarc, struct slice key, struct slice name, struct slice value,
                const char *place)
{
	size_t index = condarc->last ? condarc->last->index + 1 : 0;

	value = slice_trim(value);
	while (slice_ends_with(value, SLICE("/")))
		value.length--;
	if (value.length == 0 || index == ENTRIES_MAX)
		return;

	struct condarc_entry *entry = ARENA_NEW(condarc->arena, struct condarc_entry, 1);
	*entry = (struct condarc_entry){key, name, value, place, index, NULL};
	*(condarc->last ? &condarc->last->next : &condarc->first) = entry;
	condarc->last = entry;
}

static void add_values(struct condarc *condarc, struct slice key, struct slice name,
                       const struct node *node, const char *place)
{
	if (node->kind == NODE_TEXT)
		add(condarc, key, name, node->text, place);
	for (size_t i = 0; node->kind == NODE_LIST && i < node->count; i++)
		add(condarc, key, name, node->items[i].value->text, place);
}

bool condarc_add_file(struct condarc *condarc, struct slice text, const char *place,
                      struct error *error)
{
	const struct node *root = document_parse(text, place, condarc->arena, error);

	for (size_t i = 0; root && root->kind == NODE_MAP && i < root->count; i++) {
		struct slice key = root->items[i].key->text;
		const struct node *value = root->items[i].value;
		bool is_map = value->kind == NODE_MAP && slice_is_listed(key, MAP_KEYS);
		if (slice_is_listed(key, KEYS))
			add_values(condarc, key, SLICE(""), value, place);
		for (size_t j = 0; is_map && j < value->count; j++)
			add_values(condarc, key, value->items[j].key->text, value->items[j].value, place);
	}
	return root != NULL;
}

void condarc_add_variable(struct condarc *condarc, const char *key, struct slice values,
                          const char *place)
{
	for (struct slice value; values.length;) {
		slice_cut(&values, ',', &value);
		add(condarc, slice_of(key), SLICE(""), value, place);
	}
}

/* Adds each quoted string from the start of a Python assignment to the byte `end`. */
static void add_constant(struct condarc *condarc, struct slice source, struct slice constant,
                         char end, const char *place)
{
	struct slice rest = slice_skip(source, slice_find(source, constant) + constant.length), text;

	slice_cut(&rest, end, &text);
	while (text.length) {
		char quote = text.data[0];
		struct slice value;
		text = slice_skip(text, 1);
		if ((quote == '"' || quote == '\'') && slice_cut(&text, quote, &value))
			add(condarc, slice_skip(constant, 1), SLICE(""), value, place);
	}
}

void condarc_add_defaults(struct condarc *condarc, struct slice source, const char *place)
{
	add_constant(condarc, source, SLICE("\nDEFAULT_CHANNEL_ALIAS"), '\n', place);
	add_constant(condarc, source, SLICE("\nDEFAULT_CHANNELS_UNIX"), ')', place);
}

/* Returns the first entry with this key and name, starting at `entry`, or NULL. */
static const struct condarc_entry *find(const struct condarc_entry *entry, const char *key,
                                        struct slice name)
{
	while (entry && !(slice_equal(entry->key, slice_of(key)) && slice_equal(entry->name, name)))
		entry = entry->next;
	return entry;
}

/* Removes /t/TOKEN from the path, where conda accepts a login. */
static void visit_url(const struct walk *walk, bool is_alias, struct slice url, const char *place)
{
	size_t at = slice_find(url, SLICE("/t/"));
	struct slice rest = slice_skip(url, at + strlen("/t/"));

	rest = slice_skip(rest, slice_find(rest, SLICE("/")));
	walk->visit(is_alias,
	            slice_of(arena_format(walk->condarc->arena, "%.*s%.*s",
	                                  SLICE_ARGS(slice_head(url, at)), SLICE_ARGS(rest))),
	            place, walk->context);
}

/* A single channel is a URL, a folder, or a name on some server. */
static void visit_channel(const struct walk *walk, const struct condarc_entry *channel)
{
	const struct condarc_entry *first = walk->condarc->first;
	struct slice name = channel->value;
	const struct condarc_entry *server =
		find(first, "custom_channels", slice_head(name, slice_find(name, SLICE("/"))));

	server = server ? server : find(first, "channel_alias", SLICE(""));
	server = server ? server : find(first, "DEFAULT_CHANNEL_ALIAS", SLICE(""));
	if (slice_has(name, ':') || slice_has(SLICE("/.~$"), name.data[0]))
		visit_url(walk, false, name, channel->place);
	else if (server && !slice_is_listed(name, "defaults nodefaults local"))
		visit_url(walk, false,
		          slice_of(arena_format(walk->condarc->arena, "%.*s/%.*s",
		                                SLICE_ARGS(server->value), SLICE_ARGS(name))),
		          channel->place);
}

/* Visits the channels that are listed under this key and name, and says whether there are any. */
static bool visit_list(const struct walk *walk, const char *key, struct slice name)
{
	const struct condarc_entry *first = find(walk->condarc->first, key, name);

	for (const struct condarc_entry *entry = first; entry; entry = find(entry->next, key, name))
		visit_channel(walk, entry);
	return first != NULL;
}

static bool visit_group(const struct walk *walk, struct slice name)
{
	if (slice_equal(name, SLICE("defaults")))
		return visit_list(walk, "default_channels", SLICE("")) ||
		       visit_list(walk, "DEFAULT_CHANNELS_UNIX", SLICE(""));
	return visit_list(walk, "custom_multichannels", name) ||
	       visit_list(walk, "mirrored_channels", name);
}

void condarc_visit(const struct condarc *condarc, condarc_visitor *visit, void *context)
{
	const struct walk walk = {condarc, visit, context};
	const struct condarc_entry *alias = find(condarc->first, "channel_alias", SLICE(""));

	for (const struct condarc_entry *entry = find(condarc->first, "channels", SLICE("")); entry;
	     entry = find(entry->next, "channels", SLICE("")))
		if (!visit_group(&walk, entry->value))
			visit_channel(&walk, entry);
	if (alias)
		visit_url(&walk, true, alias->value, alias->place);
}
