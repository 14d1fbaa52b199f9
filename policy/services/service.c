#include "policy/services/service.h"

const char *route_kind_name(enum route_kind kind)
{
	static const char *const names[] = {
		[ROUTE_READ] = "read",
		[ROUTE_DOWNLOADS] = "downloads",
		[ROUTE_ANONYMOUS] = "anonymous",
		[ROUTE_WRITE] = "write",
		[ROUTE_WRITE_ONLY] = "write_only",
		[ROUTE_EXCEPT] = "except",
		[ROUTE_LOGINS] = "logins",
	};

	return names[kind];
}

const char *mirror_source_name(enum mirror_source source)
{
	static const char *const names[] = {
		[MIRROR_FROM_NPM] = "npm", [MIRROR_FROM_APT] = "apt", [MIRROR_FROM_CONDA] = "conda"};

	return names[source];
}

bool service_take_write_suffix(struct slice *name)
{
	size_t stem = name->length - size_min(name->length, strlen(SERVICE_WRITE_SUFFIX));

	if (!slice_equal_caseless(slice_skip(*name, stem), SLICE(SERVICE_WRITE_SUFFIX)))
		return false;
	name->length = stem;
	return true;
}

const struct routes *service_routes(const struct service_use *use, enum route_kind kind)
{
	return use->mirror_count ? &use->service->mirror.routes[kind] : &use->service->routes[kind];
}

struct capture_specs service_captures(const struct service_use *use)
{
	return use->mirror_count ? use->service->mirror.captures : use->service->captures;
}

bool service_mirror_gets_secret(const struct service_use *use, const struct mirror *mirror)
{
	const struct mirror *first = &use->mirrors[0];
	/* if a scope's registry is first, there is no main one */
	bool is_scope = slice_has(slice_of(first->variable), '@');

	return !is_scope && slice_equal(slice_make(first->url, first->origin_length),
	                                slice_make(mirror->url, mirror->origin_length));
}

const struct service_secret *service_find_secret(const struct service_spec *service,
                                                 const char *name)
{
	for (size_t i = 0; i < service->secret_count; i++)
		if (strcmp(service->secrets[i].name, name) == 0)
			return &service->secrets[i];
	return NULL;
}

const struct service_secret *service_describe_secret(const struct service_use *use,
                                                     const struct secret_spec *secret)
{
	const struct service_secret *known = service_find_secret(use->service, secret->name);

	return known && secret->has_own_to && known->with_own_to == WITH_OWN_TO_NEVER ? NULL : known;
}
