#include "policy/file/service/uses.h"

#include "policy/file/service/captures.h"
#include "policy/file/service/catalogue.h"
#include "policy/file/service/mirror_models.h"
#include "policy/file/service/registries.h"
#include "policy/secrets/aws.h"

static bool make_rules(struct loader *loader, struct service_use *use)
{
	struct rules_builder allow = {.use = RULE_ALLOW}, anonymous = allow,
						 except = {.use = RULE_DENY};
	enum route_kind left_out = use->writes ? ROUTE_WRITE_ONLY : ROUTE_WRITE;

	for (enum route_kind kind = 0; kind < ROUTE_KIND_COUNT; kind++)
		if (kind != left_out &&
		    !rules_builder_add_kind(loader, kind > ROUTE_WRITE ? &except : &allow, use, kind))
			return false;
	if (!rules_builder_add_kind(loader, &anonymous, use, ROUTE_ANONYMOUS))
		return false;
	use->rules = rules_builder_finish(loader, &allow, &except);
	use->anonymous = rules_builder_finish(loader, &anonymous, NULL);
	return true;
}

static bool is_repeat(const struct service_use *use, const struct mirror *mirror)
{
	for (size_t i = 0; i < use->mirror_count; i++)
		if (strcmp(use->mirrors[i].url, mirror->url) == 0 &&
		    slice_equal(slice_of(use->mirrors[i].variable), slice_of(mirror->variable)))
			return true;
	return false;
}

static bool is_aws(const struct service_spec *service)
{
	return !service->path && strcmp(service->name, "aws") == 0;
}

static bool find_mirrors(struct loader *loader, enum finding_kind kind, struct buffer *findings)
{
	if (kind == FINDING_CONDA)
		return find_conda(findings, loader->error);
	return (kind == FINDING_NPM ? find_npm : find_apt)(findings, loader->error);
}

static bool add_found_mirrors(struct loader *loader, struct service_use *use)
{
	static const enum finding_kind kinds[] = {
		[MIRROR_FROM_NPM] = FINDING_NPM,
		[MIRROR_FROM_APT] = FINDING_APT,
		[MIRROR_FROM_CONDA] = FINDING_CONDA,
	};
	enum mirror_source from = use->service->mirror.from;
	enum finding_kind kind = kinds[from];
	struct finding found;
	struct slice findings;
	size_t count = 0;

	if (from == MIRROR_NAMED)
		return true;
	if (!loader_findings(loader, kind, find_mirrors, &findings))
		return false;
	for (struct slice rest = findings; finding_next(&rest, kind, &found);)
		count++;

	struct mirror *mirrors = ARENA_NEW(loader->kept, struct mirror, count);
	use->mirrors = mirrors;
	while (finding_next(&findings, kind, &found)) {
		struct mirror mirror = {
			.variable = found.name.length ? arena_copy(loader->kept, found.name).data : NULL,
			.found_in = arena_copy(loader->kept, found.place).data,
		};
		if (mirror_parse(found.value, loader->kept, &mirror) && !is_repeat(use, &mirror))
			mirrors[use->mirror_count++] = mirror;
	}
	return true;
}

/* Whether one of the service's own rules allows the whole of this mirror's host. */
static bool is_own_host(struct loader *loader, const struct service_spec *service,
                        const struct mirror *mirror)
{
	const struct routes *routes = &service->routes[ROUTE_READ];
	struct origin origin;
	struct slice path;
	struct rule rule;

	if (!origin_parse(slice_of(mirror->url), &origin, &path))
		return false;
	for (size_t i = 0; i < routes->count; i++)
		if (rule_parse(slice_of(routes->items[i].text), RULE_ALLOW, &loader->scratch, &rule,
		               loader->error) &&
		    rule.path.length == 0 && rule.scheme == origin.scheme && rule.port == origin.port &&
		    slice_equal(rule.host, host_slice(&origin.host)))
			return true;
	return false;
}

/* The service works without a mirror, so it is not an error if the settings cannot be read. */
static void add_extra_mirrors(struct loader *loader, struct service_use *use)
{
	struct service_use found = {.service = use->service};

	if (!add_found_mirrors(loader, &found))
		return;

	struct mirror *extra = ARENA_NEW(loader->kept, struct mirror, found.mirror_count);
	use->extra_mirrors = extra;
	for (size_t i = 0; i < found.mirror_count; i++)
		if (!is_own_host(loader, use->service, &found.mirrors[i]))
			extra[use->extra_mirror_count++] = found.mirrors[i];
}

/* No error quotes the host, because it may contain a password. */
static bool name_mirror(struct loader *loader, struct service_use *use, struct slice host)
{
	static const char *const schemes[] = {"https://", "http://"};
	const struct service_spec *service = use->service;
	struct mirror *mirrors = ARENA_NEW(loader->kept, struct mirror, COUNT_OF(schemes));
	bool has_scheme = slice_find(host, SLICE("://")) < host.length;

	if (!service->mirror.is_possible)
		return error_set(loader->error, "%s is no package service, so it takes no @HOST",
		                 service->name);
	use->mirrors = mirrors;
	use->mirror_count = service->mirror.has_http && !has_scheme ? 2 : 1;
	mirrors[0].variable = service->mirror.variable;
	for (size_t i = 0; i < use->mirror_count; i++) {
		const char *url = arena_format(&loader->scratch, "%s%.*s", has_scheme ? "" : schemes[i],
		                               SLICE_ARGS(host));
		if (!mirror_parse(slice_of(url), loader->kept, &mirrors[i]))
			return error_set(loader->error,
			                 "after %s@ comes [http://]host[:port][/path], with no wildcard, "
			                 "password or query",
			                 service->name);
	}
	if (!mirror_check_address(loader, service, &mirrors[0]))
		return false;
	return !is_aws(service) || aws_check_narrowing(slice_of(mirrors[0].url), loader->error);
}

static bool find_hosts(struct loader *loader, struct service_use *use)
{
	const struct service_spec *service = use->service;
	const char *from = mirror_source_name(service->mirror.from);

	if (service->routes[ROUTE_READ].count) {
		add_extra_mirrors(loader, use);
		return true;
	}
	if (!add_found_mirrors(loader, use))
		return false;
	if (use->mirror_count)
		return true;
	if (service->mirror.address.hint && !from)
		return error_set(loader->error, "%s needs @HOST: %s", service->name,
		                 service->mirror.address.hint);
	if (is_aws(service))
		return error_set(loader->error, "aws is too wide by itself: " AWS_HOW_TO_NARROW);
	return error_set(loader->error, "%s has no host of its own%s%s%s: name one, as %s@HOST",
	                 service->name, from ? ", and your " : "", from ? from : "",
	                 from ? " settings give none" : "", use->text);
}

static bool bind_entries(struct loader *loader, struct service_use *use, const struct node *node)
{
	if (use->mirror_count)
		return mirror_bind_prompts(loader, use, node->line);
	use->bindings = use->writes ? use->service->write_bindings : use->service->bindings;
	return true;
}

const struct service_use *use_read(struct loader *loader, struct slice text,
                                   const struct node *node)
{
	struct service_use *use = table_get(&loader->uses, text);
	struct slice host = text, name;

	if (use)
		return use;
	use = ARENA_NEW(loader->kept, struct service_use, 1);
	use->text = arena_copy(loader->kept, text).data;
	use->source = loader_source(loader, node);

	bool has_host = slice_cut(&host, '@', &name);
	use->writes = service_take_write_suffix(&name);
	use->service = catalogue_find(loader, name);
	if (!use->service || !(has_host ? name_mirror(loader, use, host) : find_hosts(loader, use)) ||
	    !make_rules(loader, use) || !bind_entries(loader, use, node) || !captures_bind(loader, use))
		return NULL;
	use->registries = registries_of(loader, use);
	table_put(&loader->uses, slice_of(use->text), use);
	return use;
}
