#include "policy/file/service/registries.h"

struct registry_list {
	struct loader *loader;
	enum ecosystem ecosystem;
	struct registry *first;
};

static void add(struct registry_list *list, struct registry registry)
{
	registry.ecosystem = list->ecosystem;
	registry.next = list->first;
	list->first = ARENA_NEW(list->loader->kept, struct registry, 1);
	*list->first = registry;
}

static void add_mirrors(struct registry_list *list, const struct mirror *mirrors, size_t count)
{
	struct registry registry = {0};

	for (size_t i = 0; i < count; i++)
		if (origin_parse(slice_of(mirrors[i].url), &registry.origin, &registry.path))
			add(list, registry);
}

static void add_hosts(struct registry_list *list, const struct routes *routes,
                      const struct origin *index)
{
	for (size_t i = 0; i < routes->count; i++) {
		struct registry registry = {.index = index};
		struct error ignored;
		struct rule rule;

		if (!rule_parse(slice_of(routes->items[i].text), RULE_ALLOW, &list->loader->scratch, &rule,
		                &ignored) ||
		    rule.reach != RULE_EXACT || !host_parse_bare(rule.host, &registry.origin.host))
			continue;
		registry.origin.scheme = rule.scheme;
		registry.origin.port = rule.port;
		add(list, registry);
	}
}

const struct registry *registries_of(struct loader *loader, const struct service_use *use)
{
	const struct service_spec *service = use->service;
	struct registry_list list = {.loader = loader};

	if (!ecosystem_parse(slice_of(service->name), &list.ecosystem))
		return NULL;
	if (use->mirror_count == 0) {
		add_hosts(&list, &service->routes[ROUTE_READ], NULL);
		add_hosts(&list, &service->routes[ROUTE_DOWNLOADS],
		          list.first ? &list.first->origin : NULL);
	}
	add_mirrors(&list, use->mirrors, use->mirror_count);
	add_mirrors(&list, use->extra_mirrors, use->extra_mirror_count);
	return list.first;
}
