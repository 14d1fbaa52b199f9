#include "policy/file/project.h"

#include "policy/file/overlay.h"
#include "policy/file/secret/secrets.h"

enum {
	WEIGHT_MAX = 4 * PROJECT_FILE_MAX
};

/* A new key of a sandbox is refused here until it gets a row. */
static const struct {
	const char *name, *effect;
} permitted_keys[] = {
	{"version", ""},
	{"use", "allow the service"},
	{"allow", "allow"},
	{"ask", "ask before"},
	{"deny", "refuse"},
	{"quiet", "refuse without notice"},
	{"git", "allow git at"},
	{"graphql", "allow GraphQL at"},
	{"mcp", "allow MCP at"},
	{"tools", "use your tool"},
	{"require", "limit the values in"},
	{"models", "limit the models to"},
	{"packages", "restrict packages by"},
	{"secrets", "hold the secret"},
	{"mode", "set the mode to"},
	{"limits", "set the limit"},
	{"env", "set the variable"},
	{"publish", "publish the port"},
	{"forward", "open a tunnel to this machine from the port"},
	{"dotenv", "hide the secrets in"},
	{"reveal", "reveal the real value of"},
	{"hide", "hide"},
	{"leaks", "set the search for leaked secrets to at least"},
	{"repo", "show the whole repository:"},
};

const char *project_describe_key(struct slice key)
{
	for (size_t i = 0; i < COUNT_OF(permitted_keys); i++)
		if (slice_equal(key, slice_of(permitted_keys[i].name)))
			return permitted_keys[i].effect;
	return NULL;
}

const struct node *project_parse(struct slice text, const char *path, struct arena *arena,
                                 struct error *error)
{
	const struct node *root = document_parse(text, path, arena, error);

	if (!root)
		return NULL;
	if (root->kind != NODE_MAP && root->kind != NODE_NULL)
		error_write(error, "%s:%u: the file takes keys with values, as in \"allow: [example.com]\"",
		            path, root->line);
	else if (root->weight > WEIGHT_MAX)
		error_write(error, "%s: with its aliases written out, it is over the limit of %d bytes",
		            path, WEIGHT_MAX);
	else
		return root;
	return NULL;
}

bool project_open(struct loader *loader)
{
	struct slice overlay = loader->input->overlay;
	const struct node *path = overlay_list(overlay, OVERLAY_PROJECT_PATH, &loader->scratch);
	const struct node *text = overlay_list(overlay, OVERLAY_PROJECT_TEXT, &loader->scratch);

	if (path->count == 0 || text->count == 0)
		return true;
	loader->project = project_parse(text->items[0].value->text, path->items[0].value->text.data,
	                                &loader->scratch, loader->error);
	return loader->project != NULL;
}

static bool refuse_key(struct loader *loader, const struct node *key)
{
	SCOPED(buffer_release) struct buffer known = buffer_growing(sizeof loader->error->text);
	struct spelling spelling = {.typed = key->text};

	if (slice_is_listed(key->text, "ro rw"))
		return loader_fail(loader, key,
		                   "a project's file cannot show the sandbox more of your files; use --%s",
		                   key->text.data);
	for (size_t i = 0; i < COUNT_OF(permitted_keys); i++) {
		spelling_offer(&spelling, permitted_keys[i].name);
		buffer_format(&known, "%s%s", i ? ", " : "", permitted_keys[i].name);
	}
	if (spelling.nearest)
		return loader_fail_unknown(loader, key, "key", &spelling);
	return loader_fail(loader, key, "a project's file cannot have \"%.100s\"; its keys are %s",
	                   key->text.data, buffer_text(&known));
}

/* Links can change after the file was trusted, so each run checks `project_paths` for them. */
static bool check_path(struct loader *loader, const struct node *node, void *unused)
{
	struct word_list *paths = &loader->policy->project_paths;
	struct slice rest = node->text, segment;
	bool leaves = slice_starts_with(rest, SLICE("/"));
	const char *path;

	(void)unused;
	if (!loader_expect_text(loader, node))
		return false;
	while (rest.length) {
		slice_cut(&rest, '/', &segment);
		leaves |= slice_equal(segment, SLICE(".."));
	}
	if (leaves)
		return loader_fail(loader, node,
		                   "a project's file names only paths in the project: write \"%.100s\" "
		                   "from the project's root, with no \"..\"",
		                   node->text.data);
	if (!loader_path(loader, node, node->text, &path))
		return false;
	if (paths->count == POLICY_PROJECT_PATHS_MAX)
		return loader_fail(loader, node, "a project's file names at most %d paths",
		                   POLICY_PROJECT_PATHS_MAX);
	paths->words[paths->count++] = path;
	return true;
}

static bool check_variable(struct loader *loader, const struct node *node, void *unused)
{
	(void)unused;
	return loader_expect_text(loader, node) &&
	       (slice_has(node->text, '=') ||
	        loader_fail(loader, node,
	                    "a project's file cannot pass on your variable %.100s; write NAME=VALUE, "
	                    "or use --env",
	                    node->text.data));
}

static bool check_definition(struct loader *loader, const struct item *secret)
{
	const struct node *keys = secret->value, *from = node_get(keys, "from");
	const struct node *file = from ? node_get(from, "dotenv") : NULL;
	const char *name = secret->key->text.data;

	if (!file || from->count != 1)
		return loader_fail(loader, from ? from : keys,
		                   "a project's file can define only a secret of its own, with \"from: "
		                   "{dotenv: FILE}\"; to hold your secret as you defined it, write "
		                   "\"%.100s: {}\"",
		                   name);
	if (table_get(&loader->secrets, secret->key->text))
		return loader_fail(loader, secret->key,
		                   "%.100s is one of your secrets, which a project's file cannot redefine",
		                   name);
	for (size_t i = 0; i < keys->count; i++)
		if (!slice_is_listed(keys->items[i].key->text, "from to in inject"))
			return loader_fail(loader, keys->items[i].key,
			                   "a project's secret cannot have \"%.100s\"; its keys are from, to, "
			                   "in, inject",
			                   keys->items[i].key->text.data);
	return check_path(loader, file, NULL);
}

static bool define_secret(struct loader *loader, const struct item *secret)
{
	const struct node one = {NODE_MAP, .items = secret, .count = 1};

	loader->key = secret->key->text.data;
	if (!loader_expect_map(loader, secret->value))
		return false;
	if (secret->value->count == 0)
		return true;
	if (!check_definition(loader, secret) || !read_secrets(loader, &one, NULL))
		return false;

	struct secret_spec *defined = table_get(&loader->secrets, secret->key->text);
	const char *path = loader->project->path;
	if (defined)
		defined->from.root = arena_format(loader->kept, "%.*s", (int)(basename(path) - path), path);
	return true;
}

/* Replaces a map of definitions with the list of their names. */
static bool define_secrets(struct loader *loader, const struct node **value)
{
	const struct node *map = *value;
	struct node *list = ARENA_NEW(&loader->scratch, struct node, 1);
	struct item *names = ARENA_NEW(&loader->scratch, struct item, map->count);

	*list = (struct node){NODE_LIST, map->line, SLICE(""), names, .path = map->path};
	*value = list;
	for (size_t i = 0; i < map->count; i++)
		if (define_secret(loader, &map->items[i]))
			names[list->count++].value = map->items[i].key;
		else if (!loader_recover(loader))
			return false;
	return true;
}

static bool check_item(struct loader *loader, struct item *item)
{
	enum setting_id setting = setting_find(item->key->text);

	loader->key = item->key->text.data;
	if (!project_describe_key(item->key->text))
		return refuse_key(loader, item->key);
	if (slice_equal(item->key->text, SLICE("secrets")) && item->value->kind == NODE_MAP)
		return define_secrets(loader, &item->value);
	if (setting == SETTING_LEAKS && slice_equal(item->value->text, SLICE("off")))
		return loader_fail(loader, item->value,
		                   "a project's file can only make leaks stricter; use --leaks off");
	if (setting == SETTING_ENV)
		return loader_each(loader, item->value, check_variable, NULL);
	if (setting != SETTING_COUNT && setting_specs[setting].path != SETTING_NO_PATH)
		return loader_each(loader, item->value, check_path, NULL);
	return true;
}

bool project_read(struct loader *loader, const struct node **section)
{
	const struct node *root = loader->project, *version = node_get(root, "version");
	struct node *map = ARENA_NEW(&loader->scratch, struct node, 1);
	struct item *items = ARENA_NEW(&loader->scratch, struct item, root->count);

	*map = (struct node){NODE_MAP, root->line, SLICE(""), items, .path = root->path};
	*section = map;
	loader->policy->project_paths.words =
		ARENA_NEW(loader->kept, const char *, POLICY_PROJECT_PATHS_MAX + 1);
	if (version && !read_version(loader, version, NULL))
		return false;
	for (size_t i = 0; i < root->count; i++) {
		struct item item = root->items[i];

		if (slice_equal(item.key->text, SLICE("version")))
			continue;
		if (check_item(loader, &item))
			items[map->count++] = item;
		else if (!loader_recover(loader))
			return false;
	}
	return true;
}

/* Returns "@HOST" as the use has it, or "". */
static const char *named_host(const struct service_use *use)
{
	return strchrnul(use->text, '@');
}

static bool keeps_destinations(const struct sandbox *sandbox, const struct secret_spec *secret,
                               const struct service_use *added)
{
	bool has_other_service = false;

	for (size_t i = 0; i < sandbox->use_count; i++) {
		const struct service_use *use = sandbox->uses[i];

		if (use->service == added->service && strcmp(named_host(use), named_host(added)) == 0)
			return true;
		has_other_service |= service_describe_secret(use, secret) != NULL;
	}
	/* A secret that no use describes goes to the usual hosts of its own service. */
	return secret->has_own_to ||
	       (!has_other_service && added->service == secret->service && !*named_host(added));
}

bool project_check_use(struct loader *loader, const struct sandbox *sandbox,
                       const struct service_use *use)
{
	for (size_t i = 0; i < sandbox->secret_count; i++) {
		const struct secret_spec *secret = sandbox->secrets[i];

		if (service_describe_secret(use, secret) && !keeps_destinations(sandbox, secret, use))
			return error_set(loader->error,
			                 "%s: the service %s would give your secret %s a new destination, "
			                 "which a project's file cannot do; if you want that, add --use %s",
			                 loader->project->path, use->text, secret->name, use->text);
	}
	return true;
}
