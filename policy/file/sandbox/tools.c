#include "policy/file/sandbox/tools.h"

#include "base/os/clock.h"
#include "policy/file/sandbox/bindings.h"
#include "policy/file/secret/sources.h"

#define DEFAULT_TIMEOUT (10 * MINUTE)

static bool read_command(struct loader *loader, const struct node *value, void *into)
{
	return sources_read_command(loader, value, "[npx, jira-mcp]",
	                            &((struct tool_spec *)into)->command);
}

static bool read_sandbox(struct loader *loader, const struct node *value, void *into)
{
	struct tool_spec *tool = into;

	if (!loader_expect_text(loader, value))
		return false;
	tool->sandbox = policy_find_sandbox(loader->policy, value->text, loader->error);
	return tool->sandbox || loader_place(loader, value);
}

static bool read_project(struct loader *loader, const struct node *value, void *into)
{
	bool writes = slice_equal(value->text, SLICE("rw"));

	((struct tool_spec *)into)->project = writes ? TOOL_PROJECT_WRITE : TOOL_PROJECT_READ;
	return writes || slice_equal(value->text, SLICE("ro")) ||
	       loader_fail(loader, value, "project takes ro or rw");
}

static bool read_timeout(struct loader *loader, const struct node *value, void *into)
{
	return loader_duration(loader, value, &((struct tool_spec *)into)->timeout);
}

static bool read_tool(struct loader *loader, const struct item *item, struct tool_spec *tool)
{
	static const struct key keys[] = {
		{"command", read_command},
		{"sandbox", read_sandbox},
		{"project", read_project},
		{"timeout", read_timeout},
		{0},
	};

	*tool = (struct tool_spec){.name = loader_keep(loader, item->key),
	                           .timeout = DEFAULT_TIMEOUT,
	                           .source = loader_source(loader, item->key)};
	if (!tool_check_name(item->key->text, loader->error))
		return loader_place(loader, item->key);
	loader->key = arena_format(&loader->scratch, "tool %s", tool->name);
	if (!loader_keys(loader, item->value, keys, tool))
		return false;
	if (!node_get(item->value, "command") || !node_get(item->value, "sandbox"))
		return loader_fail(loader, item->key,
		                   "tool %s needs \"command\" and \"sandbox\", as in {command: [npx, "
		                   "jira-mcp], sandbox: jira}",
		                   tool->name);
	for (size_t i = 0; !tool->project && i < tool->command.count; i++)
		if (slice_starts_with(slice_of(tool->command.words[i]), SLICE(TOOL_PROJECT_WORD)))
			return loader_fail(loader, item->key,
			                   "tool %s names " TOOL_PROJECT_WORD ", which it cannot see: add "
			                   "\"project: ro\" or \"project: rw\"",
			                   tool->name);
	return true;
}

bool tools_read(struct loader *loader, const struct node *map)
{
	loader->key = "tools";
	if (!loader_expect_map(loader, map))
		return false;

	const struct tool_spec **items = ARENA_NEW(loader->kept, const struct tool_spec *, map->count);
	for (size_t i = 0; i < map->count; i++) {
		struct tool_spec *tool = ARENA_NEW(loader->kept, struct tool_spec, 1);
		items[i] = tool;
		if (!read_tool(loader, &map->items[i], tool) && !loader_recover(loader))
			return false;
	}
	loader->policy->tools = (struct tool_list){items, map->count};
	return true;
}

struct choices {
	struct shared_list tools;
	struct item *entries; /* one for each tool, as if it were written under `mcp` */
};

/* Returns a node that errors will place where `origin` is written. */
static struct node *make_node(struct loader *loader, const struct node *origin, enum node_kind kind,
                              const char *text)
{
	struct node *node = ARENA_NEW(&loader->scratch, struct node, 1);

	*node = (struct node){kind, origin->line, slice_of(text), .path = origin->path};
	return node;
}

static const struct node *make_entry(struct loader *loader, const struct node *choice,
                                     const struct tool_spec *tool)
{
	const char *endpoint = arena_format(&loader->scratch, "http://%s" TOOL_HOST_SUFFIX, tool->name);
	const struct {
		const char *key;
		const struct node *value;
	} members[] = {
		{"endpoint", make_node(loader, choice, NODE_TEXT, endpoint)},
		{"tools", node_get(choice, "allow")},
		{"ask", node_get(choice, "ask")},
		{"arguments", node_get(choice, "arguments")},
	};
	struct node *entry = make_node(loader, choice, NODE_MAP, "");
	struct item *items = ARENA_NEW(&loader->scratch, struct item, COUNT_OF(members));

	for (size_t i = 0; i < COUNT_OF(members); i++)
		if (members[i].value)
			items[entry->count++] = (struct item){
				make_node(loader, choice, NODE_TEXT, members[i].key), members[i].value};
	entry->items = items;
	return entry;
}

static bool fail_unknown(struct loader *loader, const struct node *name)
{
	const struct tool_list tools = loader->policy->tools;
	struct spelling spelling = {.typed = name->text};

	if (tools.count == 0)
		return loader_fail(loader, name,
		                   "unknown tool \"%.100s\"; define it under the top-level key \"tools\" "
		                   "of your own configuration",
		                   name->text.data);
	for (size_t i = 0; i < tools.count; i++)
		spelling_offer(&spelling, tools.items[i]->name);
	return loader_fail_unknown(loader, name, "tool", &spelling);
}

static bool read_choice(struct loader *loader, const struct node *node, void *into)
{
	static const struct key keys[] = {
		{"name", read_bindings_later},
		{"allow", read_bindings_later},
		{"ask", read_bindings_later},
		{"arguments", read_bindings_later},
		{0},
	};
	struct choices *choices = into;
	const struct node *name = node->kind == NODE_MAP ? node_get(node, "name") : NULL;

	if (node->kind == NODE_MAP && !loader_keys(loader, node, keys, NULL))
		return false;
	if (!name || name->kind != NODE_TEXT || (!node_get(node, "allow") && !node_get(node, "ask")))
		return loader_fail(loader, node,
		                   "give a tool's name and what may be called, as in {name: jira, allow: "
		                   "[\"search_*\"], ask: [create_issue]}");

	const struct tool_spec *tool = tool_find(loader->policy->tools, name->text);
	if (!tool)
		return fail_unknown(loader, name);
	for (size_t i = 0; i < choices->tools.count; i++)
		if (choices->tools.items[i] == tool)
			return loader_fail(loader, name, "the tool %s is listed twice", tool->name);
	choices->entries[choices->tools.count].value = make_entry(loader, node, tool);
	choices->tools.items[choices->tools.count++] = tool;
	return true;
}

bool tools_read_choices(struct loader *loader, const struct node *list,
                        const struct sandbox *sandbox, struct shared_list *chosen,
                        const struct binding_set **set)
{
	struct choices choices = {
		.tools.items = ARENA_NEW(&loader->scratch, const void *, loader_count(list)),
		.entries = ARENA_NEW(&loader->scratch, struct item, loader_count(list)),
	};

	if (!loader_each(loader, list, read_choice, &choices))
		return false;
	shared_list_append(loader, chosen, choices.tools);

	const struct node entries = {NODE_LIST, .items = choices.entries, .count = choices.tools.count};
	const struct item mcp = {make_node(loader, list, NODE_TEXT, "mcp"), &entries};
	const struct node section = {NODE_MAP, .items = &mcp, .count = 1};
	return bindings_read(loader, &section, BINDING_OF_SANDBOX, NULL, sandbox, set);
}
