#include "policy/file/service/login.h"

#include "base/text/word.h"
#include "policy/file/secret/fields.h"
#include "policy/file/secret/sources.h"

static bool read_path(struct loader *loader, const struct node *value, void *into)
{
	struct slice rest = value->text, start;
	bool has_folder = slice_cut(&rest, '/', &start);

	((struct login_source *)into)->text = loader_keep(loader, value);
	return (has_folder &&
	        (start.length == 0 || slice_equal(start, SLICE("~")) ||
	         (slice_take_prefix(&start, SLICE("$")) && secrets_is_variable(start)))) ||
	       loader_fail(loader, value, "file takes a path that starts with ~/, $NAME/ or /");
}

static bool read_pointer(struct loader *loader, const struct node *value, void *into)
{
	return sources_read_pointer(loader, value, &((struct login_source *)into)->pointer);
}

static bool read_expiry(struct loader *loader, const struct node *value, void *into)
{
	struct login_source *source = into;

	if (source->kind != LOGIN_FROM_FILE)
		return loader_fail(loader, value, "expiry goes with file only");
	return sources_read_pointer(loader, value, &source->expiry);
}

static bool read_command(struct loader *loader, const struct node *value, void *into)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(SIZE_MAX / 2);
	struct login_source *source = into;

	if (value->kind != NODE_LIST)
		return loader_fail(loader, value, "command takes a list of words: [gh, auth, token]");
	if (!loader_words(loader, value, &source->command))
		return false;
	for (size_t i = 0; i < source->command.count; i++)
		buffer_format(&text, "%s%s", i ? " " : "", source->command.words[i]);
	source->kind = LOGIN_FROM_COMMAND;
	source->text = arena_copy(loader->kept, buffer_slice(&text)).data;
	return !strchr(source->command.words[0], '/') ||
	       loader_fail(loader, value, "command starts with the name of a program on PATH");
}

static bool read_source(struct loader *loader, const struct node *node, void *into)
{
	static const struct key keys[] = {
		{"file", read_path},
		{"command", read_command},
		{"json", read_pointer},
		{"expiry", read_expiry},
		{0},
	};
	struct login *login = into;
	struct login_source *source = &login->sources[login->source_count++];

	if (slice_equal_caseless(node->text, SLICE("npm"))) {
		*source = (struct login_source){.kind = LOGIN_FROM_NPM, .text = "your .npmrc"};
		return true;
	}
	if (node->kind != NODE_MAP || !node_get(node, "file") == !node_get(node, "command"))
		return loader_fail(loader, node, "a source is {file: PATH}, {command: [...]} or npm");
	return loader_keys(loader, node, keys, source);
}

bool read_login_sources(struct loader *loader, const struct node *value, void *into)
{
	struct login *login = &((struct service_secret *)into)->login;

	if (loader_count(value) > LOGIN_SOURCES_MAX)
		return loader_fail(loader, value, "from has at most %d sources", LOGIN_SOURCES_MAX);
	login->sources = ARENA_NEW(loader->kept, struct login_source, loader_count(value));
	return loader_each(loader, value, read_source, login);
}

static bool is_plain_path(struct slice path)
{
	struct slice name;

	for (bool has_more = true; has_more;) {
		has_more = slice_cut(&path, '/', &name);
		if (name.length == 0 || slice_is_listed(name, ". ..") || !word_has_only(name, "-_."))
			return false;
	}
	return true;
}

static bool read_home(struct loader *loader, const struct node *value, void *into)
{
	struct login_file *file = into;

	file->name = loader_keep(loader, value);
	file->is_in_home = true;
	return is_plain_path(value->text) ||
	       loader_fail(loader, value, "home takes a path below the home, such as .tool/auth.json");
}

static bool read_variable(struct loader *loader, const struct node *value, void *into)
{
	((struct login_file *)into)->name = loader_keep(loader, value);
	return secrets_is_free_variable(value->text) ||
	       loader_fail(loader, value, "variable takes the name of one that keymoat does not set");
}

static bool read_text(struct loader *loader, const struct node *value, void *into)
{
	((struct login_file *)into)->text = arena_copy(loader->kept, value->text);
	return loader_expect_text(loader, value);
}

static bool read_file(struct loader *loader, const struct node *node, void *into)
{
	static const struct key keys[] = {
		{"home", read_home},
		{"variable", read_variable},
		{"text", read_text},
		{0},
	};
	struct login *login = into;

	return loader_keys(loader, node, keys, &login->files[login->file_count++]) &&
	       ((node_get(node, "text") && !node_get(node, "home") != !node_get(node, "variable")) ||
	        loader_fail(loader, node, "a file has \"text\", and either \"home\" or \"variable\""));
}

bool read_login_variables(struct loader *loader, const struct node *map, void *into)
{
	struct login *login = &((struct service_secret *)into)->login;

	if (!loader_expect_map(loader, map))
		return false;
	login->variables = ARENA_NEW(loader->kept, struct login_variable, map->count);
	for (size_t i = 0; i < map->count; i++) {
		const struct node *name = map->items[i].key, *value = map->items[i].value;

		if (!secrets_is_free_variable(name->text))
			return loader_fail(loader, name, "variables takes names that keymoat does not set");
		if (!loader_expect_text(loader, value))
			return false;
		login->variables[login->variable_count++] =
			(struct login_variable){loader_keep(loader, name), loader_keep(loader, value)};
	}
	return true;
}

bool read_login_files(struct loader *loader, const struct node *value, void *into)
{
	struct login *login = &((struct service_secret *)into)->login;

	login->files = ARENA_NEW(loader->kept, struct login_file, loader_count(value));
	return loader_each(loader, value, read_file, login);
}
