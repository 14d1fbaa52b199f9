#include "policy/file/sandbox/bindings.h"

#include "policy/file/service/catalogue.h"
#include "policy/inspect/git_route.h"
#include "policy/net/path.h"

/* A set that is being read, and the entry that it has come to. */
struct binding_draft {
	struct binding_set *set;
	struct binding *bindings, *binding;
	const struct form *form;
	enum binding_rank rank;
	const struct service_spec *service;
	struct draft_rules allow, repos, endpoints;
	struct table places; /* the binding for each host, port and path */
};

struct form {
	const char *key, *place_key, *example;
	const char *methods; /* that it allows */
	const struct key *keys;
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

static bool read_allowed(struct loader *loader, const struct node *value, void *into)
{
	struct binding *binding = into;

	return loader_each(loader, value, read_name,
	                   &(struct name_list){&binding->allowed, binding->kind == INTENT_GIT});
}

static bool read_written(struct loader *loader, const struct node *value, void *into)
{
	const struct binding *binding = into;

	if (!binding->service)
		return loader_fail(loader, value, "write is for a service's file; use \"mutations\"");
	return binding->rank != BINDING_OF_WRITE_SERVICE || read_allowed(loader, value, into);
}

static bool read_asked(struct loader *loader, const struct node *value, void *into)
{
	struct binding *binding = into;

	binding->asked.any_case = true;
	return loader_each(loader, value, read_name,
	                   &(struct name_list){&binding->asked, binding->kind == INTENT_GIT});
}

static bool read_deletable(struct loader *loader, const struct node *value, void *into)
{
	return loader_each(loader, value, read_name,
	                   &(struct name_list){&((struct binding *)into)->deletable, true});
}

static bool read_options(struct loader *loader, const struct node *value, void *into)
{
	struct binding *binding = into;

	binding->names_options = true;
	return loader_each(loader, value, read_name, &(struct name_list){&binding->options, false});
}

static bool read_fetch_name(struct loader *loader, const struct node *value, void *into)
{
	if (!slice_is_token(value->text) || value->text.length > FETCH_KEY_MAX)
		return loader_fail(loader, value, "fetch takes one word for refusals, such as search");
	((struct binding *)into)->fetch = arena_copy(loader->kept, value->text).data;
	return true;
}

static const struct form forms[INTENT_KIND_COUNT] = {
	[INTENT_GIT] = {"git", "repo", "github.com/acme/app", "GET HEAD POST PUT",
                    (const struct key[]){{"repo", read_bindings_later},
                                         {"push", read_allowed},
                                         {"ask", read_asked},
                                         {"delete", read_deletable},
                                         {"options", read_options},
                                         {0}}},
	[INTENT_GRAPHQL] = {"graphql", "endpoint", "api.github.com/graphql", "GET POST",
                        (const struct key[]){{"endpoint", read_bindings_later},
                                             {"mutations", read_allowed},
                                             {"write", read_written},
                                             {"ask", read_asked},
                                             {0}}},
	[INTENT_MCP] = {"mcp", "endpoint", "mcp.example.com/mcp", "GET POST DELETE",
                    (const struct key[]){{"endpoint", read_bindings_later},
                                         {"tools", read_allowed},
                                         {"ask", read_asked},
                                         {0}}},
	[INTENT_PROVIDER] = {"prompts", "endpoint", "api.example.com/v1/messages", "POST",
                         (const struct key[]){
							 {"endpoint", read_bindings_later}, {"fetch", read_fetch_name}, {0}}},
};

/* Gives the path that every spelling comes to: decoded, in lower case, and with no final slash. */
static bool read_path(struct loader *loader, const struct binding_draft *draft,
                      const struct rule *written, struct slice *path)
{
	SCOPED(buffer_release) struct buffer read = buffer_growing(written->path.length + 1);
	bool is_repo = draft->binding->kind == INTENT_GIT;
	size_t depth = 0;

	if (written->method_count || scheme_is_tunnel(written->scheme))
		return error_set(loader->error,
		                 "%s takes a host and a path, such as %s, with no method "
		                 "and no tunnel",
		                 draft->form->place_key, draft->form->example);
	git_path_read(&read, written->path, PATH_EXACT);
	*path = arena_copy(&loader->scratch, buffer_slice(&read));
	if (slice_find(*path, SLICE("**")) < path->length)
		return error_set(loader->error,
		                 "%s takes no **; one * stands for a segment or a part of one",
		                 draft->form->place_key);
	for (size_t i = 0; i < path->length; i++)
		depth += path->data[i] == '/';
	if (is_repo)
		*path = git_repo_bare(*path);
	return !is_repo || (path->length && depth <= GIT_REPO_DEPTH_MAX) ||
	       error_set(loader->error, "repo takes a host and a path of 1 to %d segments, such as %s",
	                 GIT_REPO_DEPTH_MAX, draft->form->example);
}

/* It holds on every scheme, and on every port unless the entry names one. */
static void add_pattern(struct loader *loader, struct binding_draft *draft,
                        struct draft_rules *rules, const struct rule *pattern, const char *ending)
{
	struct rule *rule = &rules->rules[rules->count++];
	uintptr_t *key = ARENA_NEW(loader->kept, uintptr_t, 1);

	*rule = *pattern;
	rule->path = slice_of(arena_format(loader->kept, "%.*s%s", SLICE_ARGS(pattern->path), ending));
	*key = (uintptr_t)rule;
	store_put(&loader->policy->store, &draft->set->by_rule, KEY_OF(*key), draft->binding);
}

static bool take_place(struct loader *loader, struct binding_draft *draft,
                       const struct rule *pattern, uint16_t port)
{
	struct slice place =
		slice_of(arena_format(&loader->scratch, "%d %.*s %u %.*s", pattern->reach,
	                          SLICE_ARGS(pattern->host), port, SLICE_ARGS(pattern->path)));
	const struct binding *rival = table_get(&draft->places, place);

	table_put(&draft->places, place, draft->binding);
	return !rival || rival == draft->binding ||
	       error_set(loader->error, "\"%.300s\" is the same place as \"%.300s\" at %s",
	                 pattern->text, rival->rule->text, rival->rule->source);
}

static bool add_patterns(struct loader *loader, struct binding_draft *draft, struct rule *pattern)
{
	if (!take_place(loader, draft, pattern, pattern->port) ||
	    !take_place(loader, draft, pattern, draft->binding->rule->port))
		return false;
	draft->binding->pattern = pattern;
	if (draft->binding->kind == INTENT_GIT) {
		add_pattern(loader, draft, &draft->repos, pattern, "");
		return true;
	}
	add_pattern(loader, draft, &draft->endpoints, pattern, "/**");
	add_pattern(loader, draft, &draft->endpoints, pattern, pattern->path.length ? ".*/**" : "/*");
	return true;
}

static bool read_place(struct loader *loader, struct binding_draft *draft, const struct node *node)
{
	struct binding *binding = draft->binding;
	struct rule *pattern = ARENA_NEW(loader->kept, struct rule, 1);
	struct rule *rule = binding->kind == INTENT_PROVIDER
	                        ? ARENA_NEW(loader->kept, struct rule, 1)
	                        : &draft->allow.rules[draft->allow.count++];
	const char *allowing =
		arena_format(&loader->scratch, "%s %s", draft->form->methods, node->text.data);
	struct slice path;

	if (!rule_parse(node->text, RULE_DENY, loader->kept, pattern, loader->error) ||
	    !read_path(loader, draft, pattern, &path) ||
	    !rule_parse(slice_of(allowing), RULE_ALLOW, loader->kept, rule, loader->error))
		return false;
	/* The rule makes the host known to DNS and CONNECT. The binding says which paths it allows. */
	rule->path = slice_of(arena_format(loader->kept, "%.*s%s", SLICE_ARGS(path),
	                                   binding->kind == INTENT_GIT ? "/git-upload-pack"
	                                   : path.length               ? ""
	                                                               : "/"));
	rule->text = arena_format(loader->kept, "%s %s", draft->form->key, pattern->text);
	rule->source = draft->service ? arena_format(loader->kept, "service %s", draft->service->name)
	                              : loader_source(loader, node);
	rule->line = node->line;
	binding->rule = rule;
	pattern->text = rule->text;
	pattern->source = rule->source;
	pattern->path = arena_copy(loader->kept, path);
	pattern->any_scheme = true;
	return add_patterns(loader, draft, pattern);
}

/* An entry with no lists may be its place alone. */
static bool read_binding(struct loader *loader, const struct node *node, void *into)
{
	struct binding_draft *draft = into;
	const struct form *form = draft->form;
	const struct node *place = node;

	draft->binding = &draft->bindings[draft->set->count++];
	draft->binding->kind = (enum intent_kind)(form - forms);
	draft->binding->rank = draft->rank;
	draft->binding->service = draft->service;
	if (node->kind == NODE_MAP) {
		if (!loader_keys(loader, node, form->keys, draft->binding))
			return false;
		place = node_get(node, form->place_key);
	}
	if (!place)
		return loader_fail(loader, node, "a %s entry needs \"%s\", such as %s", form->key,
		                   form->place_key, form->example);
	return loader_expect_text(loader, place) &&
	       (read_place(loader, draft, place) || loader_place(loader, place));
}

static bool read_forms(struct loader *loader, const struct node *section,
                       struct binding_draft *draft)
{
	const char *outer = loader->key;

	for (draft->form = forms; draft->form < forms + COUNT_OF(forms); draft->form++) {
		const struct node *list = node_get(section, draft->form->key);
		loader->key = draft->form->key;
		if (list && !loader_each(loader, list, read_binding, draft))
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
	for (size_t i = 0; i < COUNT_OF(forms); i++) {
		const struct node *list = node_get(section, forms[i].key);
		count += list ? loader_count(list) : 0;
	}
	if (count == 0)
		return true;

	struct binding_draft draft = {
		.set = ARENA_NEW(loader->kept, struct binding_set, 1),
		.bindings = ARENA_NEW(loader->kept, struct binding, count),
		.rank = rank,
		.service = service,
		.allow = {RULE_ALLOW, .rules = ARENA_NEW(loader->kept, struct rule, count)},
		.repos = {RULE_DENY, .rules = ARENA_NEW(loader->kept, struct rule, count)},
		.endpoints = {RULE_DENY, .rules = ARENA_NEW(loader->kept, struct rule, 2 * count)},
	};
	bool is_read = read_forms(loader, section, &draft);
	table_release(&draft.places);
	if (!is_read)
		return false;
	draft.set->bindings = draft.bindings;
	draft.set->inherited = sandbox ? &sandbox->bindings : NULL;
	draft.set->allow = draft_rules_finish(loader, &draft.allow, NULL);
	draft.set->repos = draft_rules_finish(loader, &draft.repos, NULL);
	draft.set->endpoints = draft_rules_finish(loader, &draft.endpoints, NULL);
	*set = draft.set;
	return true;
}
