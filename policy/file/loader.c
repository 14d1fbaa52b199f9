#include "policy/file/loader.h"

#include "base/text/number.h"
#include "policy/net/alias.h"

#include <inttypes.h>
#include <limits.h>

static const char *file_of(const struct loader *loader, const struct node *node)
{
	return node->path ? node->path : loader->path.data;
}

bool loader_recover(struct loader *loader)
{
	/* The keys of a service file depend on each other, so its first error ends it. */
	if (!loader->report || loader->path.data != loader->input->path.data)
		return false;
	if (!loader->is_reported)
		loader->report(loader->error, loader->report_context);
	loader->is_reported = false;
	loader->has_failed = true;
	return true;
}

void loader_write_place(struct loader *loader, const struct node *node)
{
	if (node->line)
		error_write_prefix(loader->error, "%s:%u", file_of(loader, node), node->line);
	else
		error_write_prefix(loader->error, "%s", loader->key);
}

const char *loader_source(struct loader *loader, const struct node *node)
{
	if (node->line == 0)
		return loader->key;
	return arena_format(loader->kept, "%s:%u", basename(file_of(loader, node)), node->line);
}

static const char *describe(const struct node *node)
{
	static const char *const kinds[] = {
		[NODE_NULL] = "nothing",
		[NODE_TEXT] = "one value",
		[NODE_LIST] = "a list",
		[NODE_MAP] = "keys with values (a colon and a space make a key)",
	};

	return kinds[node->kind];
}

bool loader_expect_map(struct loader *loader, const struct node *node)
{
	return node->kind == NODE_MAP || node->kind == NODE_NULL ||
	       loader_fail(loader, node, "%s takes keys with values, as in \"key: value\", not %s",
	                   loader->key, describe(node));
}

bool loader_expect_text(struct loader *loader, const struct node *node)
{
	if (node->kind == NODE_LIST || node->kind == NODE_MAP)
		return loader_fail(loader, node, "%s takes a plain value here, not %s", loader->key,
		                   describe(node));
	return (node->kind == NODE_TEXT && node->text.length) ||
	       loader_fail(loader, node, "%s has an empty value", loader->key);
}

static bool check_key(struct loader *loader, const struct node *name, const struct key *keys)
{
	SCOPED(buffer_release) struct buffer known = buffer_growing(sizeof loader->error->text);
	struct spelling spelling = {.typed = name->text};

	for (const struct key *key = keys; key->name; key++)
		if (slice_equal(name->text, slice_of(key->name)))
			return true;
	for (const struct key *key = keys; key->name; key++) {
		spelling_offer(&spelling, key->name);
		buffer_format(&known, "%s%s", key == keys ? "" : ", ", key->name);
	}
	if (spelling.nearest)
		return loader_fail_unknown(loader, name, "key", &spelling);
	return loader_fail(loader, name, "unknown key \"%.100s\"; the keys here are %s",
	                   name->text.data, buffer_text(&known));
}

bool loader_keys(struct loader *loader, const struct node *map, const struct key *keys, void *into)
{
	const char *outer = loader->key;
	bool is_valid = true;

	if (!loader_expect_map(loader, map))
		return false;
	for (size_t i = 0; i < map->count; i++) {
		if (check_key(loader, map->items[i].key, keys))
			continue;
		if (!loader_recover(loader))
			return false;
		is_valid = false;
	}
	for (const struct key *key = keys; key->name; key++) {
		const struct node *value = node_get(map, key->name);
		loader->key = key->name;
		if (!value || key->read(loader, value, into))
			continue;
		if (!loader_recover(loader))
			return false;
		is_valid = false;
	}
	loader->key = outer;
	loader->is_reported = !is_valid;
	return is_valid;
}

size_t loader_count(const struct node *list)
{
	return list->kind == NODE_LIST ? list->count : list->kind != NODE_NULL;
}

bool loader_each(struct loader *loader, const struct node *list, value_reader *read, void *into)
{
	const char *key = loader->key;
	bool is_valid = true;

	for (size_t i = 0; i < loader_count(list); i++) {
		if (read(loader, list->kind == NODE_LIST ? list->items[i].value : list, into))
			continue;
		if (!loader_recover(loader))
			return false;
		loader->key = key;
		is_valid = false;
	}
	loader->is_reported = !is_valid;
	return is_valid;
}

bool read_version(struct loader *loader, const struct node *value, void *into)
{
	(void)into;
	return slice_equal(value->text, SLICE("1")) ||
	       loader_fail(loader, value, "this keymoat reads version 1 of the file, not \"%.100s\"",
	                   value->text.data);
}

bool loader_text(struct loader *loader, const struct node *value, const char **text)
{
	if (!loader_expect_text(loader, value))
		return false;
	*text = loader_keep(loader, value);
	return true;
}

static bool read_word(struct loader *loader, const struct node *node, void *into)
{
	struct word_list *list = into;

	if (node->kind != NODE_TEXT)
		return loader_fail(loader, node, "%s takes a list of plain values", loader->key);
	list->words[list->count++] = loader_keep(loader, node);
	return true;
}

bool loader_words(struct loader *loader, const struct node *list, struct word_list *words)
{
	*words = (struct word_list){ARENA_NEW(loader->kept, const char *, loader_count(list) + 1), 0};
	if (!loader_each(loader, list, read_word, words))
		return false;
	return (words->count && *words->words[0]) ||
	       loader_fail(loader, list, "%s is empty", loader->key);
}

bool loader_boolean(struct loader *loader, const struct node *value, bool *is_on)
{
	*is_on = slice_is_listed(value->text, "true yes on");
	return *is_on || slice_is_listed(value->text, "false no off") ||
	       loader_fail(loader, value, "%s takes true or false", loader->key);
}

bool loader_name_pattern(struct loader *loader, const struct node *node, const char *noun,
                         struct names *names)
{
	if (!loader_expect_text(loader, node))
		return false;
	if (node->text.length > NAME_PATTERN_MAX)
		return loader_fail(loader, node, "a %s has at most %d bytes", noun, NAME_PATTERN_MAX);
	names_add(&loader->policy->store, names, node->text);
	return true;
}

bool loader_number(struct loader *loader, const struct node *node, uint64_t least, uint64_t most,
                   uint64_t *number)
{
	if (!loader_expect_text(loader, node))
		return false;
	return (number_parse(node->text, most, number) && *number >= least) ||
	       loader_fail(loader, node, "%s takes a whole number from %ju to %ju, not \"%.100s\"",
	                   loader->key, (uintmax_t)least, (uintmax_t)most, node->text.data);
}

bool loader_duration(struct loader *loader, const struct node *node, int64_t *duration)
{
	if (!loader_expect_text(loader, node))
		return false;
	return (number_parse_duration(node->text, duration) && *duration > 0) ||
	       loader_fail(loader, node,
	                   "%s takes a whole number above 0 and a unit, such as 250ms, 30s, 15m, 1h or "
	                   "2d, up to ten years; not \"%.100s\"",
	                   loader->key, node->text.data);
}

bool loader_network(struct loader *loader, const struct node *node, struct network *network)
{
	if (!loader_expect_text(loader, node))
		return false;
	return network_parse(node->text, network) ||
	       loader_fail(loader, node,
	                   "\"%.100s\" is neither an IP address nor a network such as 10.1.0.0/16, "
	                   "which has no bit set beyond its prefix",
	                   node->text.data);
}

/*
 * Drops empty and "." segments, so that a path has one spelling. It keeps "..", whose meaning
 * depends on symbolic links.
 */
static void add_segments(struct buffer *out, struct slice path)
{
	for (struct slice segment; path.length;) {
		slice_cut(&path, '/', &segment);
		if (segment.length && !slice_equal(segment, SLICE("."))) {
			buffer_add_byte(out, '/');
			buffer_add(out, segment);
		}
	}
}

bool loader_path(struct loader *loader, const struct node *node, struct slice text,
                 const char **path)
{
	char storage[PATH_MAX - 1];
	struct buffer whole = buffer_fixed(storage, sizeof storage);
	const char *file = file_of(loader, node);

	if (text.length == 0)
		return loader_fail(loader, node, "%s has an empty path", loader->key);
	if (text.data[0] == '~' || text.data[0] == '$')
		return loader_fail(loader, node,
		                   "~ and variables are not expanded; write the path in full");
	if (text.data[0] != '/')
		add_segments(&whole, slice_make(file, (size_t)(basename(file) - file)));
	add_segments(&whole, text);
	if (whole.overflowed)
		return loader_fail(loader, node, "the path is longer than %zu bytes", sizeof storage);
	*path = buffer_length(&whole) ? arena_copy(loader->kept, buffer_slice(&whole)).data : "/";
	return true;
}

struct rule_list {
	enum rule_use use;
	struct rule *rules;
	size_t count;
};

static bool read_rule(struct loader *loader, const struct node *node, void *into)
{
	struct rule_list *list = into;
	struct rule *rule = &list->rules[list->count++];

	if (!loader_expect_text(loader, node))
		return false;
	if (!rule_parse(node->text, list->use, loader->kept, rule, loader->error))
		return loader_place(loader, node);
	rule->source = loader_source(loader, node);
	rule->line = node->line;
	return true;
}

bool loader_rules(struct loader *loader, const struct node *list, enum rule_use use,
                  const struct rule_set **set)
{
	const uintptr_t key[] = {(uintptr_t)list, use};

	*set = table_get(&loader->rule_sets, KEY_OF(key));
	if (*set)
		return true;

	struct rule_list read = {use, ARENA_NEW(loader->kept, struct rule, loader_count(list)), 0};
	if (!loader_each(loader, list, read_rule, &read))
		return false;

	for (size_t i = 0; i < read.count; i++)
		if (!alias_assign(loader->policy, &read.rules[i]))
			return loader_fail(loader, list, "the tcp:// rules name over %d hosts", ALIASES_MAX);

	struct rule_set *new_set = rule_set_new(&loader->policy->store, use, read.rules, read.count);
	table_put(&loader->rule_sets, arena_copy(&loader->scratch, KEY_OF(key)), new_set);
	*set = new_set;
	return true;
}

bool loader_findings(struct loader *loader, enum finding_kind kind, finder *find,
                     struct slice *findings)
{
	SCOPED(buffer_release) struct buffer all = buffer_growing(POLICY_FILE_MAX);
	struct policy_input *input = loader->input;

	if (input->ungathered & 1U << kind) {
		buffer_add(&all, input->findings);
		if (!find(loader, kind, &all))
			return false;
		if (all.overflowed)
			return error_set(loader->error,
			                 "included files, services and mirrors pass the limit of %d bytes",
			                 POLICY_FILE_MAX);
		input->findings = arena_copy(&input->arena, buffer_slice(&all));
		input->ungathered &= ~(1U << kind);
	}
	*findings = input->findings;
	return true;
}
