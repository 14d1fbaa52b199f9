/* Reads an agent file. */
#include "base/os/clock.h"
#include "policy/agents/agent.h"
#include "policy/file/loader.h"
#include "policy/file/secret/fields.h"
#include "policy/file/secret/sources.h"

#include <jansson.h>

/* The clients renew a token that has under five minutes left, and no earlier. */
#define DEFAULT_RENEW_BEFORE (4 * MINUTE)

/* Defines a value_reader that has `read` fill one member. */
#define MEMBER_READER(name, type, member, read)                                                    \
	static bool name(struct loader *loader, const struct node *value, void *into)                  \
	{                                                                                              \
		return read(loader, value, &((struct type *)into)->member);                                \
	}

static bool read_home_path(struct loader *loader, const struct node *value, const char **path)
{
	struct slice rest = value->text, name;
	bool is_plain = slice_take_prefix(&rest, SLICE("~/"));

	for (bool has_more = true; is_plain && has_more;) {
		has_more = slice_cut(&rest, '/', &name);
		is_plain = name.length && !slice_is_listed(name, ". ..");
	}
	if (!is_plain)
		return loader_fail(loader, value, "%s takes a path below the home, such as ~/.tool/rules",
		                   loader->key);
	return loader_text(loader, value, path);
}

static bool read_command_words(struct loader *loader, const struct node *value,
                               struct word_list *words)
{
	if (value->kind != NODE_LIST)
		return loader_fail(loader, value, "command takes a list of words: [tool, --flag]");
	return loader_words(loader, value, words);
}

static bool check_json_object(struct loader *loader, const struct node *value, void *into)
{
	json_error_t fault;

	(void)into;
	if (value->kind != NODE_TEXT)
		return loader_fail(loader, value, "set takes a JSON object in quotes");

	SCOPED(json_decrefp) json_t *object = json_loads(value->text.data, 0, &fault);
	if (!json_is_object(object))
		return loader_fail(loader, value, "set takes a JSON object in quotes%s%s",
		                   object ? "" : ": ", object ? "" : fault.text);
	return true;
}

static bool read_json_objects(struct loader *loader, const struct node *value,
                              struct word_list *texts)
{
	return loader_each(loader, value, check_json_object, NULL) &&
	       loader_words(loader, value, texts);
}

static bool read_format_name(struct loader *loader, const struct node *value,
                             enum agent_format *format)
{
	*format =
		slice_equal_caseless(value->text, SLICE("toml")) ? AGENT_FORMAT_TOML : AGENT_FORMAT_JSON;
	return slice_is_listed(value->text, "json toml") ||
	       loader_fail(loader, value, "format takes json or toml");
}

static bool read_style_name(struct loader *loader, const struct node *value,
                            enum agent_mcp_style *style)
{
	*style = slice_equal_caseless(value->text, SLICE("command-list")) ? AGENT_MCP_COMMAND_LIST
	                                                                  : AGENT_MCP_COMMAND_AND_ARGS;
	return slice_is_listed(value->text, "command-and-args command-list") ||
	       loader_fail(loader, value, "style takes command-and-args or command-list");
}

static bool require(struct loader *loader, const struct node *map, const char *what,
                    const char *key)
{
	return node_get(map, key) || loader_fail(loader, map, "%s needs \"%s\"", what, key);
}

MEMBER_READER(read_source_path, agent_key_source, path, read_home_path)
MEMBER_READER(read_source_pointer, agent_key_source, pointer, sources_read_pointer)

static bool read_source(struct loader *loader, const struct node *node, void *into)
{
	static const struct key keys[] = {
		{"file", read_source_path}, {"json", read_source_pointer}, {0}};
	struct agent_login *login = into;

	return loader_keys(loader, node, keys, &login->sources[login->source_count++]) &&
	       require(loader, node, "from", "file") && require(loader, node, "from", "json");
}

static bool read_sources(struct loader *loader, const struct node *value, void *into)
{
	struct agent_login *login = into;

	login->sources = ARENA_NEW(loader->kept, struct agent_key_source, loader_count(value));
	return loader_each(loader, value, read_source, login);
}

MEMBER_READER(read_renew_command, agent_login, renew, read_command_words)
MEMBER_READER(read_renew_before, agent_login, renew_before, loader_duration)

static bool read_renew(struct loader *loader, const struct node *value, void *into)
{
	static const struct key keys[] = {
		{"command", read_renew_command}, {"before", read_renew_before}, {0}};

	((struct agent_login *)into)->renew_before = DEFAULT_RENEW_BEFORE;
	return loader_keys(loader, value, keys, into) && require(loader, value, "renew", "command");
}

static bool read_secret(struct loader *loader, const struct node *value, void *into)
{
	return loader_text(loader, value, &((struct agent_login *)into)->secret) &&
	       secrets_check_name(loader, value);
}

MEMBER_READER(read_login_use, agent_login, use, loader_text)
MEMBER_READER(read_method, agent_login, method, loader_text)

static bool read_login(struct loader *loader, const struct node *node, void *into)
{
	static const struct key keys[] = {
		{"secret", read_secret}, {"use", read_login_use}, {"method", read_method},
		{"from", read_sources},  {"renew", read_renew},   {0},
	};
	struct agent *agent = into;

	return loader_keys(loader, node, keys, &agent->logins[agent->login_count++]) &&
	       require(loader, node, "a login", "secret") && require(loader, node, "a login", "use");
}

static bool read_logins(struct loader *loader, const struct node *value, void *into)
{
	struct agent *agent = into;

	agent->logins = ARENA_NEW(loader->kept, struct agent_login, loader_count(value));
	return loader_each(loader, value, read_login, agent);
}

MEMBER_READER(read_mcp_key, agent_file, mcp_key, loader_text)
MEMBER_READER(read_mcp_style, agent_file, mcp_style, read_style_name)

static bool read_mcp(struct loader *loader, const struct node *value, void *into)
{
	static const struct key keys[] = {{"key", read_mcp_key}, {"style", read_mcp_style}, {0}};

	return loader_keys(loader, value, keys, into) && require(loader, value, "mcp", "key");
}

MEMBER_READER(read_file_path, agent_file, path, read_home_path)
MEMBER_READER(read_format, agent_file, format, read_format_name)
MEMBER_READER(read_only, agent_file, only, loader_words)
MEMBER_READER(read_drop, agent_file, drop, loader_words)
MEMBER_READER(read_set, agent_file, set, read_json_objects)

static bool read_file(struct loader *loader, const struct node *node, void *into)
{
	static const struct key keys[] = {
		{"path", read_file_path},
		{"format", read_format},
		{"only", read_only},
		{"drop", read_drop},
		{"set", read_set},
		{"mcp", read_mcp},
		{0},
	};
	struct agent *agent = into;
	struct agent_file *file = &agent->files[agent->file_count++];

	if (node->kind != NODE_MAP)
		return read_home_path(loader, node, &file->path);
	return loader_keys(loader, node, keys, file) &&
	       require(loader, node, "a settings file", "path") &&
	       require(loader, node, "a settings file", "format");
}

static bool read_files(struct loader *loader, const struct node *value, void *into)
{
	struct agent *agent = into;

	agent->files = ARENA_NEW(loader->kept, struct agent_file, loader_count(value));
	return loader_each(loader, value, read_file, agent);
}

static bool read_moves(struct loader *loader, const struct node *map, void *into)
{
	struct agent *agent = into;

	if (!loader_expect_map(loader, map))
		return false;
	agent->moves = ARENA_NEW(loader->kept, struct agent_move, map->count);
	for (size_t i = 0; i < map->count; i++) {
		struct agent_move *move = &agent->moves[agent->move_count++];

		move->variable = loader_keep(loader, map->items[i].key);
		if (!loader_words(loader, map->items[i].value, &move->prefixes))
			return false;
		for (const char **prefix = move->prefixes.words; *prefix; prefix++)
			if (!slice_starts_with(slice_of(*prefix), SLICE("~/")) ||
			    !slice_ends_with(slice_of(*prefix), SLICE("/")))
				return loader_fail(loader, map->items[i].value,
				                   "moved_by takes folders such as ~/.tool/, with the last slash");
	}
	return true;
}

MEMBER_READER(read_summary, agent, summary, loader_text)
MEMBER_READER(read_command, agent, command, read_command_words)
MEMBER_READER(read_install, agent, install, loader_text)
MEMBER_READER(read_log_in, agent, log_in, loader_text)
MEMBER_READER(read_every_login, agent, takes_every_login, loader_boolean)
MEMBER_READER(read_use, agent, use, loader_words)
MEMBER_READER(read_allow, agent, allow, loader_words)
MEMBER_READER(read_quiet, agent, quiet, loader_words)
MEMBER_READER(read_env, agent, env, loader_words)

struct agent *agent_load(struct slice text, const char *path, struct arena *arena,
                         struct error *error)
{
	static const struct key keys[] = {
		{"version", read_version},
		{"summary", read_summary},
		{"command", read_command},
		{"install", read_install},
		{"log_in", read_log_in},
		{"logins", read_logins},
		{"every_login", read_every_login},
		{"use", read_use},
		{"allow", read_allow},
		{"quiet", read_quiet},
		{"env", read_env},
		{"files", read_files},
		{"moved_by", read_moves},
		{0},
	};
	struct loader loader = {
		.kept = arena, .path = slice_of(path), .error = error, .key = "an agent"};
	const struct node *root = document_parse(text, path, arena, error);
	struct agent *agent = ARENA_NEW(arena, struct agent, 1);

	return root && loader_keys(&loader, root, keys, agent) &&
	               require(&loader, root, "an agent", "command")
	           ? agent
	           : NULL;
}
