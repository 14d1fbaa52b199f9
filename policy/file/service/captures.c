#include "policy/file/service/captures.h"

#include "policy/file/secret/fields.h"

/* One capture that is being read. */
struct capture_builder {
	struct capture_spec *spec;
	bool is_on_mirror;
};

static bool read_from(struct loader *loader, const struct node *value, void *into)
{
	struct capture_builder *builder = into;

	return routes_read(loader, value, RULE_DENY, builder->is_on_mirror, &builder->spec->from);
}

static bool read_to(struct loader *loader, const struct node *value, void *into)
{
	struct capture_builder *builder = into;

	return routes_read(loader, value, RULE_SECRET, builder->is_on_mirror, &builder->spec->to);
}

static bool read_places(struct loader *loader, const struct node *value, enum place_kind body_kind,
                        struct places *places)
{
	if (!secrets_read_places(loader, value, places))
		return false;
	for (size_t i = 0; i < places->count; i++)
		if (places->items[i].kind != PLACE_HEADER && places->items[i].kind != body_kind)
			return loader_fail(loader, value, "a capture's \"%s\" takes header:NAME and %s",
			                   loader->key, body_kind == PLACE_JSON ? "json:POINTER" : "form:NAME");
	return true;
}

static bool read_take(struct loader *loader, const struct node *value, void *into)
{
	return read_places(loader, value, PLACE_JSON, &((struct capture_builder *)into)->spec->take);
}

static bool read_in(struct loader *loader, const struct node *value, void *into)
{
	return read_places(loader, value, PLACE_FORM, &((struct capture_builder *)into)->spec->places);
}

static bool read_optional(struct loader *loader, const struct node *value, void *into)
{
	return loader_boolean(loader, value, &((struct capture_builder *)into)->spec->is_optional);
}

static bool read_capture(struct loader *loader, const struct node *name, const struct node *value,
                         struct capture_builder builder)
{
	static const struct key keys[] = {
		{"from", read_from}, {"take", read_take},         {"to", read_to},
		{"in", read_in},     {"optional", read_optional}, {0},
	};
	struct capture_spec *spec = builder.spec;

	if (!secrets_is_variable(name->text))
		return loader_fail(loader, name, "a capture's name has letters, digits and underscores");
	loader->key = spec->name = loader_keep(loader, name);
	spec->places = secrets_default_places();
	if (!loader_keys(loader, value, keys, &builder))
		return false;
	return (spec->from.count && spec->take.count && spec->to.count) ||
	       loader_fail(loader, name, "the capture %s needs \"from\", \"take\" and \"to\"",
	                   spec->name);
}

static bool read_list(struct loader *loader, const struct node *map, bool is_on_mirror,
                      struct capture_specs *list)
{
	if (!loader_expect_map(loader, map))
		return false;

	struct capture_spec *specs = ARENA_NEW(loader->kept, struct capture_spec, map->count);
	*list = (struct capture_specs){specs, map->count};
	for (size_t i = 0; i < map->count; i++)
		if (!read_capture(loader, map->items[i].key, map->items[i].value,
		                  (struct capture_builder){&specs[i], is_on_mirror}))
			return false;
	return true;
}

bool read_own_captures(struct loader *loader, const struct node *value, void *into)
{
	return read_list(loader, value, false, &((struct service_spec *)into)->captures);
}

bool read_mirrored_captures(struct loader *loader, const struct node *value, void *into)
{
	return read_list(loader, value, true, &((struct service_spec *)into)->mirror.captures);
}

/* Each mirror gets its own captures, so that a token from one mirror never goes to another. */
static const char *url_at(const struct service_use *use, size_t index)
{
	return use->mirror_count ? use->mirrors[index / service_captures(use).count].url : NULL;
}

static const struct capture_spec *spec_at(const struct service_use *use, size_t index)
{
	struct capture_specs specs = service_captures(use);

	return &specs.items[index % specs.count];
}

static size_t count_captures(const struct service_use *use)
{
	return service_captures(use).count * (use->mirror_count ? use->mirror_count : 1);
}

static bool bind_one(struct loader *loader, const struct service_use *use, size_t index,
                     struct capture *capture)
{
	struct rules_builder from = {.use = RULE_DENY}, to = {.use = RULE_SECRET};
	const struct capture_spec *spec = spec_at(use, index);
	const char *url = url_at(use, index);
	struct secret_spec *secret = ARENA_NEW(loader->kept, struct secret_spec, 1);

	if (!rules_builder_add(loader, &from, use, &spec->from, url) ||
	    !rules_builder_add(loader, &to, use, &spec->to, url))
		return false;
	/* A capture allows foreign credentials. Only the sandbox's real secrets can forbid them. */
	*secret = (struct secret_spec){
		.name = arena_format(loader->kept, "%s:%s", use->service->name, spec->name),
		.places = spec->places,
		.allows_foreign = true,
		.to = rules_builder_finish(loader, &to, NULL),
	};
	*capture = (struct capture){
		.identity = arena_format(loader->kept, "%s@%s", secret->name, url ? url : ""),
		.from = rules_builder_finish(loader, &from, NULL),
		.take = spec->take,
		.is_optional = spec->is_optional,
		.secret = secret,
	};
	return true;
}

bool captures_bind(struct loader *loader, struct service_use *use)
{
	struct capture *captures = ARENA_NEW(loader->kept, struct capture, count_captures(use));

	use->captures = captures;
	use->capture_count = count_captures(use);
	for (size_t i = 0; i < use->capture_count; i++)
		if (!bind_one(loader, use, i, &captures[i]))
			return false;
	return true;
}

bool captures_add_routes(struct loader *loader, struct rules_builder *rules,
                         const struct service_use *use)
{
	for (size_t i = 0; i < count_captures(use); i++)
		if (!spec_at(use, i)->is_optional &&
		    !rules_builder_add(loader, rules, use, &spec_at(use, i)->from, url_at(use, i)))
			return false;
	return true;
}
