#include "policy/file/sandbox/bindings.h"

#include "policy/file/sandbox/values.h"
#include "policy/file/service/routes.h"
#include "policy/inspect/git_route.h"
#include "policy/net/path.h"

/* A set that is being read, and its current entry. */
struct binding_builder {
	struct binding_set *set;
	struct binding *bindings, *binding;
	enum intent_kind kind;
	enum binding_rank rank;
	const struct service_spec *service;
	struct rules_builder allow, repos, endpoints;
	struct table places; /* the binding for each host, port and path */
};

bool read_bindings_later(struct loader *loader, const struct node *value, void *into)
{
	(void)loader;
	(void)value;
	(void)into;
	return true;
}

struct name_list {
	struct names *names;
	bool is_of_refs;
};

static bool read_name(struct loader *loader, const struct node *node, void *into)
{
	const struct name_list *list = into;
	struct slice name = node->text;

	if (!loader_expect_text(loader, node))
		return false;
	for (size_t i = 0; i < name.length; i++)
		if ((uint8_t)name.data[i] <= ' ' ||
		    slice_has(list->is_of_refs ? SLICE("~^:?[\\") : SLICE("?[,"), name.data[i]))
			return loader_fail(loader, node,
			                   "\"%.100s\" is not a name: give each an item of its own, with no "
			                   "space and no wildcard but *",
			                   name.data);
	if (list->is_of_refs &&
	    (slice_starts_with(name, SLICE("/")) || slice_ends_with(name, SLICE("/"))))
		return loader_fail(loader, node, "no ref starts or ends with a slash; write \"agent/**\"");
	if (list->is_of_refs && !slice_starts_with(name, SLICE("refs/")))
		name = slice_of(arena_format(&loader->scratch, "refs/heads/%s", name.data));
	if (name.length > NAME_PATTERN_MAX)
		return loader_fail(loader, node, "a name has at most %d bytes", NAME_PATTERN_MAX);
	list->names->has_segments = list->is_of_refs;
	names_add(&loader->policy->store, list->names, name);
	return true;
}

static bool read_fetch_name(struct loader *loader, const struct node *value, void *into)
{
	if (!slice_is_token(value->text) || value->text.length > FETCH_KEY_MAX)
		return loader_fail(loader, value, "fetch takes one word for refusals, such as search");
	((struct binding *)into)->fetch = arena_copy(loader->kept, value->text).data;
	return true;
}

/* Reads the value of loader->key, which is one of the keys in the inspector's description. */
static bool read_entry_key(struct loader *loader, const struct node *value, void *into)
{
	struct binding *binding = into;
	const struct entry_key *key = binding->spec->keys;

	while (strcmp(key->name, loader->key) != 0)
		key++;
	if (key->type == ENTRY_FETCH_NAME)
		return read_fetch_name(loader, value, binding);
	if (key->type == ENTRY_ARGUMENTS)
		return read_arguments(loader, value, binding);
	if (key->type == ENTRY_WRITE_NAMES && !binding->service)
		return loader_fail(loader, value, "%s is for a service's file; use \"%s\"", key->name,
		                   binding->spec->keys[0].name);

	struct entry_list *list = &binding->lists[key->list];
	if (key->type == ENTRY_WRITE_NAMES && binding->rank != BINDING_OF_WRITE_SERVICE) {
		binding->in_ask_mode = ARENA_NEW(loader->kept, struct binding, 1);
		list = &binding->in_ask_mode->lists[LIST_WRITES];
	}
	list->is_given = true;
	list->names.any_case = key->list == LIST_ASKED;
	return loader_each(loader, value, read_name,
	                   &(struct name_list){&list->names, key->type == ENTRY_REFS});
}

static bool read_entry_keys(struct loader *loader, const struct node *map, struct binding *binding)
{
	struct key keys[1 + ENTRY_KEYS_MAX + 1] = {{binding->spec->place_key, read_bindings_later}};

	for (size_t i = 0; i < ENTRY_KEYS_MAX; i++)
		keys[1 + i] = (struct key){binding->spec->keys[i].name, read_entry_key};
	return loader_keys(loader, map, keys, binding);
}

/* Sets `path` to the canonical spelling: decoded, in lower case, and with no final slash. */
static bool read_path(struct loader *loader, const struct binding_builder *builder,
                      const struct rule *written, struct slice *path)
{
	SCOPED(buffer_release) struct buffer read = buffer_growing(written->path.length + 1);
	const struct inspector_spec *spec = builder->binding->spec;
	size_t depth = 0;

	if (written->method_count || scheme_is_tunnel(written->scheme))
		return error_set(loader->error,
		                 "%s takes a host and a path, such as %s, with no method "
		                 "and no tunnel",
		                 spec->place_key, spec->example);
	git_path_read(&read, written->path, PATH_EXACT);
	*path = arena_copy(&loader->scratch, buffer_slice(&read));
	if (slice_find(*path, SLICE("**")) < path->length)
		return error_set(loader->error,
		                 "%s takes no **; one * stands for a segment or a part of one",
		                 spec->place_key);
	for (size_t i = 0; i < path->length; i++)
		depth += path->data[i] == '/';
	if (spec->is_repo)
		*path = git_repo_bare(*path);
	return !spec->is_repo || (path->length && depth <= GIT_REPO_DEPTH_MAX) ||
	       error_set(loader->error, "repo takes a host and a path of 1 to %d segments, such as %s",
	                 GIT_REPO_DEPTH_MAX, spec->example);
}

/* The pattern matches every scheme, and every port unless the entry names one. */
static void add_pattern(struct loader *loader, struct binding_builder *builder,
                        struct rules_builder *rules, const struct rule *pattern, const char *ending)
{
	struct rule *rule = &rules->rules[rules->count++];
	uintptr_t *key = ARENA_NEW(loader->kept, uintptr_t, 1);

	*rule = *pattern;
	rule->path = slice_of(arena_format(loader->kept, "%.*s%s", SLICE_ARGS(pattern->path), ending));
	*key = (uintptr_t)rule;
	store_put(&loader->policy->store, &builder->set->by_rule, KEY_OF(*key), builder->binding);
}

static bool take_place(struct loader *loader, struct binding_builder *builder,
                       const struct rule *pattern, uint16_t port)
{
	struct slice place =
		slice_of(arena_format(&loader->scratch, "%d %.*s %u %.*s", pattern->reach,
	                          SLICE_ARGS(pattern->host), port, SLICE_ARGS(pattern->path)));
	const struct binding *existing = table_get(&builder->places, place);

	table_put(&builder->places, place, builder->binding);
	return !existing || existing == builder->binding ||
	       error_set(loader->error, "\"%.300s\" is the same place as \"%.300s\" at %s",
	                 pattern->text, existing->rule->text, existing->rule->source);
}

static bool add_patterns(struct loader *loader, struct binding_builder *builder,
                         struct rule *pattern)
{
	if (!take_place(loader, builder, pattern, pattern->port) ||
	    !take_place(loader, builder, pattern, builder->binding->rule->port))
		return false;
	builder->binding->pattern = pattern;
	if (builder->binding->spec->is_repo) {
		add_pattern(loader, builder, &builder->repos, pattern, "");
		return true;
	}
	add_pattern(loader, builder, &builder->endpoints, pattern, "/**");
	add_pattern(loader, builder, &builder->endpoints, pattern,
	            pattern->path.length ? ".*/**" : "/*");
	return true;
}

static bool is_ssh_address(struct slice text)
{
	return slice_starts_with(text, SLICE("ssh://")) ||
	       slice_find(text, SLICE("@")) <
	           size_min(slice_find(text, SLICE("/")), slice_find(text, SLICE(":")));
}

static bool read_place(struct loader *loader, struct binding_builder *builder,
                       const struct node *node)
{
	struct binding *binding = builder->binding;
	struct rule *pattern = ARENA_NEW(loader->kept, struct rule, 1);
	struct rule *rule = binding->spec->only_checks ? ARENA_NEW(loader->kept, struct rule, 1)
	                                               : &builder->allow.rules[builder->allow.count++];
	const char *allowing =
		arena_format(&loader->scratch, "%s %s", binding->spec->methods, node->text.data);
	struct slice path;

	if (binding->spec->is_repo && is_ssh_address(node->text))
		return error_set(loader->error, "repo takes a host and a path, not an SSH address: for "
		                                "git@github.com:acme/app.git, write github.com/acme/app");
	if (!rule_parse(node->text, RULE_DENY, loader->kept, pattern, loader->error) ||
	    !read_path(loader, builder, pattern, &path) ||
	    !rule_parse(slice_of(allowing), RULE_ALLOW, loader->kept, rule, loader->error))
		return false;
	/* The rule makes the host known to DNS and CONNECT. The binding says which paths it allows. */
	rule->path = slice_of(arena_format(loader->kept, "%.*s%s", SLICE_ARGS(path),
	                                   binding->spec->is_repo ? "/git-upload-pack"
	                                   : path.length          ? ""
	                                                          : "/"));
	rule->text = arena_format(loader->kept, "%s %s", binding->spec->key, pattern->text);
	rule->source = builder->service
	                   ? arena_format(loader->kept, "service %s", builder->service->name)
	                   : loader_source(loader, node);
	rule->line = node->line;
	binding->rule = rule;
	pattern->text = rule->text;
	pattern->source = rule->source;
	pattern->path = arena_copy(loader->kept, path);
	pattern->any_scheme = true;
	return add_patterns(loader, builder, pattern);
}

/* Until now, the copy had only its own list. */
static void complete_ask_mode_copy(const struct binding *binding)
{
	struct binding *copy = binding->in_ask_mode;
	const struct entry_list writes = copy->lists[LIST_WRITES];

	*copy = *binding;
	copy->lists[LIST_WRITES] = writes;
}

/* An entry with no lists may be written as just its repository or endpoint. */
static bool read_binding(struct loader *loader, const struct node *node, void *into)
{
	struct binding_builder *builder = into;
	const struct inspector_spec *spec = inspector_spec(builder->kind);
	const struct node *place = node;

	builder->binding = &builder->bindings[builder->set->count++];
	builder->binding->kind = builder->kind;
	builder->binding->spec = spec;
	builder->binding->rank = builder->rank;
	builder->binding->service = builder->service;
	if (node->kind == NODE_MAP) {
		if (!read_entry_keys(loader, node, builder->binding))
			return false;
		place = node_get(node, spec->place_key);
	}
	if (!place)
		return loader_fail(loader, node, "a %s entry needs \"%s\", such as %s", spec->key,
		                   spec->place_key, spec->example);
	if (!loader_expect_text(loader, place))
		return false;
	if (!read_place(loader, builder, place))
		return loader_place(loader, place);
	if (builder->binding->in_ask_mode)
		complete_ask_mode_copy(builder->binding);
	return true;
}

/* A content rule has a reader of its own, so its key is left alone here. */
static const struct node *entries_in(const struct node *section, enum intent_kind kind)
{
	const struct inspector_spec *spec = inspector_spec(kind);

	return spec->covers ? NULL : node_get(section, spec->key);
}

static bool read_all_kinds(struct loader *loader, const struct node *section,
                           struct binding_builder *builder)
{
	const char *outer = loader->key;

	for (builder->kind = 0; builder->kind < INTENT_KIND_COUNT; builder->kind++) {
		loader->key = inspector_spec(builder->kind)->key;
		const struct node *list = entries_in(section, builder->kind);
		if (list && !loader_each(loader, list, read_binding, builder))
			return false;
	}
	loader->key = outer;
	return true;
}

bool bindings_read(struct loader *loader, const struct node *section, enum binding_rank rank,
                   const struct service_spec *service, const struct sandbox *sandbox,
                   const struct binding_set **set)
{
	size_t count = 0;

	*set = NULL;
	for (enum intent_kind kind = 0; kind < INTENT_KIND_COUNT; kind++) {
		const struct node *list = entries_in(section, kind);
		count += list ? loader_count(list) : 0;
	}
	if (count == 0)
		return true;

	struct binding_builder builder = {
		.set = ARENA_NEW(loader->kept, struct binding_set, 1),
		.bindings = ARENA_NEW(loader->kept, struct binding, count),
		.rank = rank,
		.service = service,
		.allow = {RULE_ALLOW, .rules = ARENA_NEW(loader->kept, struct rule, count)},
		.repos = {RULE_DENY, .rules = ARENA_NEW(loader->kept, struct rule, count)},
		.endpoints = {RULE_DENY, .rules = ARENA_NEW(loader->kept, struct rule, 2 * count)},
	};
	bool is_read = read_all_kinds(loader, section, &builder);
	table_release(&builder.places);
	if (!is_read)
		return false;
	builder.set->bindings = builder.bindings;
	builder.set->inherited = sandbox ? &sandbox->bindings : NULL;
	builder.set->allow = rules_builder_finish(loader, &builder.allow, NULL);
	builder.set->repos = rules_builder_finish(loader, &builder.repos, NULL);
	builder.set->endpoints = rules_builder_finish(loader, &builder.endpoints, NULL);
	*set = builder.set;
	return true;
}
