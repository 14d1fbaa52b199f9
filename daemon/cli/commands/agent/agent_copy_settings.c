/*
 * Builds a settings file in the sandbox's home from three layers: what the agent kept there, the
 * user's settings without their secrets, and what the agent needs under keymoat.
 */
#include "daemon/cli/commands/agent/agent_copy.h"
#include "daemon/cli/commands/agent/home_file.h"
#include "policy/agents/agent_settings.h"
#include "policy/find/machine.h"

#include <errno.h>
#include <stdio.h>

enum {
	PLACEHOLDER_END_LENGTH = 20 /* Claude Code knows a key by this many of its last bytes */
};

/* Replaces each `old` in JSON or TOML text. `new` is escaped to stand inside a string. */
static const char *replace(struct arena *arena, const char *text, const char *old, struct slice new)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(SIZE_MAX / 2);

	for (const char *found; (found = strstr(text, old)); text = found + strlen(old)) {
		buffer_add(&out, slice_make(text, (size_t)(found - text)));
		for (size_t i = 0; i < new.length; i++) {
			char c = new.data[i];
			if ((uint8_t)c < ' ' || c == '"' || c == '\\')
				buffer_format(&out, "\\u%04x", (unsigned)c);
			else
				buffer_add_byte(&out, c);
		}
	}
	buffer_add_text(&out, text);
	return arena_copy(arena, buffer_slice(&out)).data;
}

static struct slice find_placeholder_end(const struct agent_copy *copy)
{
	const struct snapshot *snapshot = copy->run->snapshot;
	const struct sandbox *sandbox = snapshot->policy->private_sandbox;
	const struct agent_login *login = copy->self->login;

	for (size_t i = 0; login && i < sandbox->secret_count; i++) {
		struct slice whole = snapshot->sandbox_credentials[sandbox->index].placeholders[i];
		if (strcmp(sandbox->secrets[i]->name, login->secret) == 0)
			return slice_skip(whole, whole.length - size_min(whole.length, PLACEHOLDER_END_LENGTH));
	}
	return SLICE("");
}

static void merge_needs(struct agent_copy *copy, const char *text, json_t *settings)
{
	struct arena *arena = &copy->self->arena;
	const struct agent_login *login = copy->self->login;

	if (strstr(text, "<method>") && !(login && login->method))
		return;
	text = replace(arena, text, "<placeholder-end>", find_placeholder_end(copy));
	text = replace(arena, text, "<method>", slice_of(login ? login->method : NULL));
	text = replace(arena, text, "<root>", slice_of(copy->run->project.root));
	text = replace(arena, text, "<work>", slice_of(copy->run->work));

	SCOPED(json_decrefp) json_t *needs = json_loads(text, 0, NULL);
	json_object_update_recursive(settings, needs);
}

/* A member of an object in the settings. `object` is NULL if the path leads nowhere. */
struct member {
	json_t *object;
	struct slice key;
};

/* `path` is keys with slashes between them. With `creates`, missing objects are made. */
static struct member find_member(const struct agent_copy *copy, json_t *object, const char *path,
                                 bool creates)
{
	for (struct slice rest = slice_of(path), key;;
	     object = json_object_getn(object, key.data, key.length)) {
		bool has_more = slice_cut(&rest, '/', &key);

		if (slice_equal(key, SLICE("<work>")))
			key = slice_of(copy->run->work);
		else if (slice_equal(key, SLICE("<root>")))
			key = slice_of(copy->run->project.root);
		if (!has_more)
			return (struct member){object, key};
		if (creates && !json_object_getn(object, key.data, key.length))
			json_object_setn_new(object, key.data, key.length, json_object());
	}
}

static void drop(const struct agent_copy *copy, json_t *settings, const char *path)
{
	struct member member = find_member(copy, settings, path, false);

	json_object_deln(member.object, member.key.data, member.key.length);
}

/* Returns whether `from` has the member. */
static bool copy_member(const struct agent_copy *copy, json_t *from, json_t *to, const char *path)
{
	struct member member = find_member(copy, from, path, false);
	json_t *value = json_object_getn(member.object, member.key.data, member.key.length);

	if (value) {
		member = find_member(copy, to, path, true);
		json_object_setn(member.object, member.key.data, member.key.length, value);
	}
	return value != NULL;
}

static void keep_only(const struct agent_copy *copy, json_t *settings, struct word_list paths)
{
	SCOPED(json_decrefp) json_t *kept = json_object();

	for (size_t i = 0; i < paths.count; i++)
		copy_member(copy, settings, kept, paths.words[i]);
	json_object_clear(settings);
	json_object_update(settings, kept);
}

/* Returns NULL if the user has no such file, or one that cannot be used. */
static json_t *read_user_settings(struct agent_copy *copy, const struct agent_file *file)
{
	struct arena *arena = &copy->self->arena;
	const char *path =
		agent_copy_resolve(copy, agent_host_path(copy->self->agent, file->path, arena));
	json_t *settings = NULL;
	struct error error;
	struct slice text;

	if (!path)
		return NULL;
	if (machine_read(path, arena, &text, &error))
		settings = agent_settings_parse(file->format, text, &error);
	if (!settings)
		notice("%s is not copied: %s", path, error.text);
	if (settings && file->only.count)
		keep_only(copy, settings, file->only);

	size_t count = settings ? agent_settings_redact(settings) : 0;
	for (size_t i = 0; i < file->drop.count; i++)
		drop(copy, settings, file->drop.words[i]);
	if (count || !settings || file->only.count)
		agent_copy_guard(copy, VIEW_HIDDEN, path);
	copy->self->hidden_count += count;
	return settings;
}

/* A file that cannot be parsed, or has too much in it, is kept under another name. */
static json_t *read_kept_settings(const struct home_file *target, const struct agent_file *file,
                                  struct arena *arena)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(AGENT_FILE_MAX);
	const char *aside = arena_format(arena, "%s.damaged", target->name);
	struct error error;

	if (!home_file_read(target, &text))
		return json_object();

	json_t *settings = agent_settings_check_size(file->format, buffer_slice(&text), &error)
	                       ? agent_settings_parse(file->format, buffer_slice(&text), &error)
	                       : NULL;
	if (!settings && renameat(target->folder, target->name, target->folder, aside) == 0)
		notice("the sandbox's %s is now %s, since %s", file->path, aside, error.text);
	return settings ? settings : json_object();
}

/* A hook or a status line may name its script by the full path on the host. */
static const char *point_at_copies(struct agent_copy *copy, const char *text)
{
	const struct agent *agent = copy->self->agent;
	struct arena *arena = &copy->self->arena;

	for (size_t i = 0; i < agent->file_count; i++) {
		const char *path = agent->files[i].path;
		const char *fixed = arena_format(arena, "%.*s", (int)strcspn(path, "*"), path);
		const char *host = agent_host_path(agent, fixed, arena);

		if (host && agent->files[i].format == AGENT_FORMAT_NONE && strstr(text, host))
			text = replace(arena, text, host,
			               slice_of(arena_format(arena, LAYOUT_HOME "%s", fixed + 1)));
	}
	return text;
}

/* Puts the user's settings in the place of those that the last run copied. */
static void merge_user_settings(struct agent_copy *copy, const struct agent_file *file,
                                json_t *user, json_t *settings)
{
	struct arena *arena = &copy->self->arena;
	const char *start = arena_format(arena, "%s\n", file->path + strlen("~/")), *key;
	json_t *value;

	for (size_t i = 0; i < copy->earlier.count; i++) {
		struct slice item = slice_of(copy->earlier.words[i]);
		if (!slice_take_prefix(&item, slice_of(start)))
			continue;
		if (file->only.count)
			drop(copy, settings, item.data);
		else
			json_object_del(settings, item.data);
	}
	for (size_t i = 0; i < file->only.count; i++)
		if (copy_member(copy, user, settings, file->only.words[i]))
			agent_copy_note(copy, arena_format(arena, "%s%s", start, file->only.words[i]));
	if (file->only.count)
		return;
	json_object_foreach (user, key, value) {
		json_object_set(settings, key, value);
		agent_copy_note(copy, arena_format(arena, "%s%s", start, key));
	}
}

static bool runs_a_tool(json_t *server)
{
	json_t *command = json_object_get(server, "command");
	const char *program =
		json_string_value(json_is_array(command) ? json_array_get(command, 0) : command);

	return program && strcmp(program, LAYOUT_PROGRAM) == 0;
}

/* The sandbox's tools replace those of the last run, and any server of the same name. */
static void list_tools(const struct agent_file *file, struct tool_list tools, json_t *settings)
{
	json_t *servers = json_object_get(settings, file->mcp_key), *server;
	const char *key;
	void *next;

	json_object_foreach_safe(servers, next, key, server)
	{
		if (runs_a_tool(server))
			json_object_del(servers, key);
	}
	if (tools.count && !json_is_object(servers))
		json_object_set_new(settings, file->mcp_key, servers = json_object());
	for (size_t i = 0; i < tools.count; i++) {
		const char *name = tools.items[i]->name;

		json_object_set_new(
			servers, name,
			file->mcp_style == AGENT_MCP_COMMAND_LIST
				? json_pack("{s:s, s:[s, s, s]}", "type", "local", "command", LAYOUT_PROGRAM,
		                    "tool", name)
				: json_pack("{s:s, s:[s, s]}", "command", LAYOUT_PROGRAM, "args", "tool", name));
	}
}

void agent_copy_settings(struct agent_copy *copy, const struct agent_file *file)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(SIZE_MAX / 2);
	SCOPED(json_decrefp) json_t *user = read_user_settings(copy, file);
	SCOPED(home_file_close)
	struct home_file target = home_file_open(copy->run->home, file->path + strlen("~/"));
	int cause = errno;
	SCOPED(json_decrefp) json_t *settings = read_kept_settings(&target, file, &copy->self->arena);
	const struct tool_list tools = copy->run->snapshot->policy->private_sandbox->tools;

	if (!user && !file->set.count && json_object_size(settings) == 0 &&
	    !(file->mcp_key && tools.count))
		return;
	merge_user_settings(copy, file, user, settings);
	for (size_t i = 0; i < file->set.count; i++)
		merge_needs(copy, file->set.words[i], settings);
	if (file->mcp_key)
		list_tools(file, tools, settings);
	agent_settings_write(&text, file->format, settings);
	if (!home_file_write(&target, slice_of(point_at_copies(copy, buffer_text(&text))), NULL))
		notice("cannot write %s in the sandbox: %s", file->path,
		       strerror(target.folder < 0 ? cause : errno));
}
