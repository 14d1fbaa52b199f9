#include "policy/file/service/mirror_models.h"

#include "policy/file/sandbox/bindings.h"
#include "policy/file/service/routes.h"

static bool read_pattern(struct loader *loader, const struct node *node, void *into)
{
	return loader_name_pattern(loader, node, "pattern", into);
}

static bool read_allowed(struct loader *loader, const struct node *list, void *into)
{
	return loader_each(loader, list, read_pattern, &((struct mirror_address *)into)->allowed);
}

static bool read_refused(struct loader *loader, const struct node *list, void *into)
{
	struct names *refused = &((struct mirror_address *)into)->refused;

	refused->any_case = true;
	return loader_each(loader, list, read_pattern, refused);
}

static bool read_hint(struct loader *loader, const struct node *value, void *into)
{
	((struct mirror_address *)into)->hint = loader_keep(loader, value);
	return loader_expect_text(loader, value);
}

bool read_mirror_address(struct loader *loader, const struct node *value, void *into)
{
	static const struct key keys[] = {
		{"allow", read_allowed},
		{"refuse", read_refused},
		{"hint", read_hint},
		{0},
	};
	struct mirror_address *address = &((struct service_spec *)into)->mirror.address;

	return loader_keys(loader, value, keys, address) &&
	       (address->hint ||
	        loader_fail(loader, value, "address needs \"hint\": what to write after the @"));
}

bool read_model_hosts(struct loader *loader, const struct node *list, void *into)
{
	struct names *hosts = &((struct service_spec *)into)->model_hosts;

	/* For a built-in file, the catalogue has read this key already. */
	if (hosts->count)
		return true;
	hosts->any_case = true;
	return loader_each(loader, list, read_pattern, hosts);
}

static const char *without_scheme(const struct mirror *mirror)
{
	return strstr(mirror->url, "://") + strlen("://");
}

bool mirror_check_address(struct loader *loader, const struct service_spec *service,
                          const struct mirror *mirror)
{
	const struct mirror_address *address = &service->mirror.address;
	struct slice text = slice_of(without_scheme(mirror));

	return ((address->allowed.count == 0 || names_match(&address->allowed, text)) &&
	        !names_match(&address->refused, text)) ||
	       error_set(loader->error, "%s cannot use that address: %s", service->name, address->hint);
}

bool read_mirror_prompts(struct loader *loader, const struct node *value, void *into)
{
	struct routes *prompts = &((struct service_spec *)into)->mirror.prompts;

	if (!routes_read(loader, value, RULE_DENY, true, prompts))
		return false;
	for (size_t i = 0; i < prompts->count; i++)
		if (prompts->items[i].text[0] != '/' || strstr(prompts->items[i].text, "**"))
			return loader_fail(loader, value, "prompts takes paths with no method and no **");
	return true;
}

static const struct node *new_node(struct loader *loader, struct node node)
{
	struct node *copy = ARENA_NEW(&loader->scratch, struct node, 1);

	*copy = node;
	return copy;
}

/* An inspector entry covers every scheme, so mirrors that differ only in scheme share one. */
static bool repeats_earlier_mirror(const struct service_use *use, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (strcmp(without_scheme(&use->mirrors[i]), without_scheme(&use->mirrors[index])) == 0)
			return true;
	return false;
}

/* Builds the `prompts` list that the service would have if these mirrors were its own hosts. */
static const struct node *expand_prompts(struct loader *loader, const struct service_use *use,
                                         unsigned line)
{
	const struct routes *prompts = &use->service->mirror.prompts;
	struct item *items =
		ARENA_NEW(&loader->scratch, struct item, use->mirror_count * prompts->count);
	size_t count = 0;

	for (size_t i = 0; i < use->mirror_count; i++) {
		for (size_t k = 0; k < prompts->count && !repeats_earlier_mirror(use, i); k++) {
			struct slice text = route_expand(loader, &prompts->items[k], use->mirrors[i].url);
			items[count++].value =
				new_node(loader, (struct node){.kind = NODE_TEXT, .line = line, .text = text});
		}
	}
	return new_node(loader, (struct node){.kind = NODE_LIST, .items = items, .count = count});
}

bool mirror_bind_prompts(struct loader *loader, struct service_use *use, unsigned line)
{
	const struct item prompts = {&(struct node){.kind = NODE_TEXT, .text = SLICE("prompts")},
	                             expand_prompts(loader, use, line)};
	const struct node section = {.kind = NODE_MAP, .items = &prompts, .count = 1};

	return bindings_read(loader, &section,
	                     use->writes ? BINDING_OF_WRITE_SERVICE : BINDING_OF_SERVICE, use->service,
	                     NULL, &use->bindings);
}
