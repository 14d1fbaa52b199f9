#include "policy/file/service/meters.h"

#include "policy/file/service/routes.h"

/* Routes that cost tokens match loosely, like deny rules. Free routes match like allow rules. */
static enum rule_use use_of(enum meter_kind kind)
{
	return kind == METER_FREE ? RULE_ALLOW : RULE_DENY;
}

struct meter_builder {
	struct routes *kinds;
	bool is_on_mirror;
};

static bool read_kind(struct loader *loader, const struct node *value, void *into)
{
	const struct meter_builder *builder = into;
	enum meter_kind kind = 0;

	while (strcmp(meter_kind_name(kind), loader->key) != 0)
		kind++;

	struct routes *routes = &builder->kinds[kind];
	/* For a built-in file, the catalogue may have read this list already. */
	return routes->count || routes_read(loader, value, use_of(kind), builder->is_on_mirror, routes);
}

static bool read_kinds(struct loader *loader, const struct node *value,
                       struct meter_builder builder)
{
	struct key keys[METER_KIND_COUNT + 1] = {0};

	for (enum meter_kind kind = 0; kind < METER_KIND_COUNT; kind++)
		keys[kind] = (struct key){meter_kind_name(kind), read_kind};
	return loader_keys(loader, value, keys, &builder);
}

bool read_meter(struct loader *loader, const struct node *value, void *into)
{
	struct service_spec *service = into;

	return read_kinds(loader, value, (struct meter_builder){service->metered, false});
}

bool read_mirrored_meter(struct loader *loader, const struct node *value, void *into)
{
	struct service_spec *service = into;

	return read_kinds(loader, value, (struct meter_builder){service->mirror.metered, true});
}

/* Adds the routes below each mirror on which any sandbox uses the service. */
static bool add_mirrored(struct loader *loader, struct rules_builder *rules,
                         const struct service_spec *service, enum meter_kind kind)
{
	const struct routes *routes = &service->mirror.metered[kind];
	const struct service_use *use;

	if (routes->count == 0)
		return true;
	TABLE_EACH (use, &loader->uses)
		for (size_t i = 0; use->service == service && i < use->mirror_count; i++)
			if (!rules_builder_add(loader, rules, use, routes, use->mirrors[i].url))
				return false;
	return true;
}

static bool gather(struct loader *loader, const struct service_spec *const *services, size_t count,
                   enum meter_kind kind, const struct rule_set **set)
{
	struct rules_builder rules = {.use = use_of(kind)};

	for (size_t i = 0; i < count; i++) {
		const struct service_use use = {.service = services[i]};
		const struct routes *routes = &services[i]->metered[kind];
		if ((routes->count && !rules_builder_add(loader, &rules, &use, routes, NULL)) ||
		    !add_mirrored(loader, &rules, services[i], kind))
			return false;
	}
	*set = rules_builder_finish(loader, &rules, NULL);
	return true;
}

bool meters_gather(struct loader *loader, const struct service_spec *const *services, size_t count)
{
	struct metered_routes *metered = &loader->policy->metered;
	struct unmetered_routes *unmetered = ARENA_NEW(loader->kept, struct unmetered_routes, count);

	for (enum meter_kind kind = METER_FREE + 1; kind < METER_KIND_COUNT; kind++)
		if (!gather(loader, services, count, kind, &metered->sets[kind]))
			return false;
	metered->services = unmetered;
	for (size_t i = 0; i < count; i++) {
		if (services[i]->metered[METER_UNSEEN].count == 0 &&
		    services[i]->mirror.metered[METER_UNSEEN].count == 0)
			continue;
		struct unmetered_routes *own = &unmetered[metered->service_count++];
		if (!gather(loader, &services[i], 1, METER_UNSEEN, &own->unseen) ||
		    !gather(loader, &services[i], 1, METER_FREE, &own->free))
			return false;
	}
	return true;
}
