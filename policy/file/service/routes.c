#include "policy/file/service/routes.h"

#define DOWNLOAD_METHODS "GET HEAD "

/* A list of routes that is being read. */
struct route_list {
	struct routes *routes;
	enum rule_use use;
	bool is_download, is_on_mirror;
};

/* Returns the offset of the last word, which is the host or, for a mirror, the path. */
static size_t last_word_at(struct slice text)
{
	size_t at = text.length;

	while (at && !slice_has(SLICE(" \t"), text.data[at - 1]))
		at--;
	return at;
}

struct slice route_expand(struct loader *loader, const struct route *route, const char *url)
{
	struct slice text = slice_of(route->text);

	if (!url)
		return text;

	size_t at = last_word_at(text);
	const char *path = route->text + at;
	bool has_prefix = strchr(strstr(url, "://") + strlen("://"), '/') != NULL;
	/* Omit the path if it allows all: a rule with a path makes its host refuse ambiguous paths. */
	if (!has_prefix && strcmp(path, "/**") == 0)
		path = "";
	return slice_of(arena_format(&loader->scratch, "%.*s%s%s", (int)at, route->text, url, path));
}

static bool read_route(struct loader *loader, const struct node *node, void *into)
{
	struct route_list *list = into;
	struct route *route = &list->routes->items[list->routes->count++];
	struct slice text = slice_trim(node->text);
	size_t at = last_word_at(text);
	struct rule rule;

	if (!loader_expect_text(loader, node))
		return false;
	if (list->is_download && at)
		return loader_fail(loader, node, "downloads takes no methods: they are GET and HEAD");
	if (list->is_on_mirror && !slice_starts_with(slice_skip(text, at), SLICE("/")))
		return loader_fail(loader, node, "a mirror's rule has a path and no host: \"GET /**\"");
	route->line = node->line;
	route->text = arena_format(loader->kept, "%s%.*s", list->is_download ? DOWNLOAD_METHODS : "",
	                           SLICE_ARGS(text));
	text = route_expand(loader, route, list->is_on_mirror ? "https://MIRROR" : NULL);
	if (!rule_parse(text, list->use, &loader->scratch, &rule, loader->error))
		return loader_place(loader, node);
	return !scheme_is_tunnel(rule.scheme) ||
	       loader_fail(loader, node, "a service has no tunnels; put the rule in a sandbox's allow");
}

static bool read_routes(struct loader *loader, const struct node *value, struct route_list list)
{
	list.routes->items = ARENA_NEW(loader->kept, struct route, loader_count(value));
	return loader_each(loader, value, read_route, &list);
}

bool routes_read(struct loader *loader, const struct node *list, enum rule_use use,
                 bool is_on_mirror, struct routes *routes)
{
	return read_routes(loader, list, (struct route_list){routes, use, false, is_on_mirror});
}

bool routes_read_kind(struct loader *loader, const struct node *value, struct routes *kinds,
                      bool is_on_mirror)
{
	enum route_kind kind = 0;

	while (strcmp(route_kind_name(kind), loader->key) != 0)
		kind++;
	return read_routes(loader, value,
	                   (struct route_list){&kinds[kind],
	                                       kind > ROUTE_WRITE ? RULE_DENY : RULE_ALLOW,
	                                       kind == ROUTE_DOWNLOADS, is_on_mirror});
}

static struct rule *add_rule(struct loader *loader, struct rules_builder *rules)
{
	if (rules->count == rules->capacity) {
		struct rule *old = rules->rules;
		rules->capacity = 2 * rules->capacity + 8;
		rules->rules = ARENA_NEW(loader->kept, struct rule, rules->capacity);
		for (size_t i = 0; i < rules->count; i++)
			rules->rules[i] = old[i];
	}
	return &rules->rules[rules->count++];
}

bool rules_builder_add(struct loader *loader, struct rules_builder *rules,
                       const struct service_use *use, const struct routes *routes, const char *url)
{
	const struct service_spec *service = use->service;
	const char *source =
		arena_format(loader->kept, "service %s%s", service->name,
	                 routes == service_routes(use, ROUTE_WRITE) ? SERVICE_WRITE_SUFFIX : "");

	for (size_t i = 0; i < routes->count; i++) {
		const struct route *route = &routes->items[i];
		struct rule *rule = add_rule(loader, rules);
		if (!rule_parse(route_expand(loader, route, url), rules->use, loader->kept, rule,
		                loader->error))
			return false;
		rule->source = service->path && route->line
		                   ? arena_format(loader->kept, "%s (%s:%u)", source,
		                                  basename(service->path), route->line)
		                   : source;
	}
	return true;
}

bool rules_builder_add_kind(struct loader *loader, struct rules_builder *rules,
                            const struct service_use *use, enum route_kind kind)
{
	const struct routes *routes = service_routes(use, kind);

	for (size_t i = 0; i < use->mirror_count; i++)
		if (!rules_builder_add(loader, rules, use, routes, use->mirrors[i].url))
			return false;
	for (size_t i = 0; i < use->extra_mirror_count; i++)
		if (!rules_builder_add(loader, rules, use, &use->service->mirror.routes[kind],
		                       use->extra_mirrors[i].url))
			return false;
	return use->mirror_count || rules_builder_add(loader, rules, use, routes, NULL);
}

const struct rule_set *rules_builder_finish(struct loader *loader,
                                            const struct rules_builder *rules,
                                            const struct rules_builder *except)
{
	struct store *store = &loader->policy->store;
	struct rule_set *set = rule_set_new(store, rules->use, rules->rules, rules->count);

	if (except && except->count)
		set->except = rule_set_new(store, RULE_DENY, except->rules, except->count);
	return set;
}
