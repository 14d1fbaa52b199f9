#include "policy/file/secret/credentials.h"

#include "policy/file/service/captures.h"
#include "policy/file/service/catalogue.h"
#include "policy/file/service/uses.h"
#include "policy/secrets/aws.h"

static bool add_destinations(struct loader *loader, const struct service_use *use,
                             const struct service_secret *known, struct rules_builder *to)
{
	const struct routes everything = {&(struct route){.text = "/**"}, 1};

	for (size_t i = 0; i < use->mirror_count; i++)
		if (service_mirror_gets_secret(use, &use->mirrors[i]) &&
		    !rules_builder_add(loader, to, use, &everything, use->mirrors[i].url))
			return false;
	return use->mirror_count || rules_builder_add(loader, to, use, &known->to, NULL);
}

/*
 * Builds the secret's `to` from these uses, which must all define it. `are_own` says that the
 * sandbox itself has the uses. If it does not, it lacks their captures, so the routes that would
 * trade the secret for a token are excluded.
 */
static const struct rule_set *make_destinations(struct loader *loader, const char *name,
                                                const struct service_use *const *uses, size_t count,
                                                bool are_own)
{
	struct rules_builder to = {.use = RULE_SECRET}, except = {.use = RULE_DENY};

	for (size_t i = 0; i < count; i++)
		if (!add_destinations(loader, uses[i], service_find_secret(uses[i]->service, name), &to) ||
		    !rules_builder_add_kind(loader, &except, uses[i], ROUTE_ANONYMOUS) ||
		    !rules_builder_add_kind(loader, &except, uses[i], ROUTE_LOGINS) ||
		    (!are_own && !captures_add_routes(loader, &except, uses[i])))
			return NULL;
	return rules_builder_finish(loader, &to, &except);
}

/*
 * Keeps each use's places apart. One service may read a credential from a place whose contents
 * another service stores and shows.
 */
static bool divide_by_use(struct loader *loader, struct secret_spec *secret,
                          const struct service_use *const *uses, size_t count)
{
	struct secret_spec *parts = ARENA_NEW(loader->kept, struct secret_spec, count);

	for (size_t i = 0; i < count; i++) {
		parts[i].places = service_find_secret(uses[i]->service, secret->name)->places;
		parts[i].inject = secret->inject;
		parts[i].to = make_destinations(loader, secret->name, &uses[i], 1, true);
		if (!parts[i].to)
			return false;
	}
	secret->by_use = parts;
	secret->by_use_count = count;
	return true;
}

/* Every use must define the secret. The first gives the shape, and all give places and hosts. */
static bool apply_services(struct loader *loader, struct secret_spec *secret,
                           const struct service_use *const *uses, size_t count, bool are_own)
{
	const struct service_secret *first = service_find_secret(uses[0]->service, secret->name);
	bool is_aws = aws_part_of(secret->name) != AWS_PART_COUNT;

	secret->shape = first->shape;
	secret->known_places = first->places;
	for (size_t i = 1; i < count; i++)
		secret->known_places =
			places_unite(secret->known_places,
		                 service_find_secret(uses[i]->service, secret->name)->places, loader->kept);
	if (is_aws)
		secret->places = (struct places){0};
	else if (!secret->has_own_in)
		secret->places = secret->known_places;
	if (secret->has_own_to)
		return true;
	secret->to = make_destinations(loader, secret->name, uses, count, are_own);
	return secret->to && (count == 1 || is_aws || secret->has_own_in ||
	                      divide_by_use(loader, secret, uses, count));
}

bool credentials_complete(struct loader *loader, struct secret_spec *secret)
{
	struct service_use use = {0};

	if (!catalogue_find_secret(loader, secret->name, secret->has_own_to, &use.service))
		return false;
	secret->service = use.service;
	return !use.service ||
	       apply_services(loader, secret, &(const struct service_use *){&use}, 1, false);
}

/* Returns a copy of the secret for these uses. Sandboxes with the same uses share one copy. */
static const struct secret_spec *bind_to(struct loader *loader, const struct secret_spec *secret,
                                         const struct service_use *const *uses, size_t count,
                                         bool are_own)
{
	SCOPED(buffer_release) struct buffer key = buffer_growing(SIZE_MAX / 2);

	buffer_add(&key, KEY_OF(secret->index));
	buffer_add_number(&key, are_own, 1);
	buffer_add(&key, slice_make(uses, count * sizeof(void *)));

	struct secret_spec *copy = table_get(&loader->bound_secrets, buffer_slice(&key));
	if (copy)
		return copy;
	copy = ARENA_NEW(loader->kept, struct secret_spec, 1);
	*copy = *secret;
	if (!copy->service)
		copy->service = uses[0]->service;
	table_put(&loader->bound_secrets, arena_copy(&loader->scratch, buffer_slice(&key)), copy);
	return apply_services(loader, copy, uses, count, are_own) ? copy : NULL;
}

/* The user's settings are read only if a sandbox needs them, so not for a named mirror. */
static const struct secret_spec *bind_one(struct loader *loader, const struct sandbox *sandbox,
                                          const struct secret_spec *secret)
{
	const struct service_use **uses =
		ARENA_NEW(&loader->scratch, const struct service_use *, sandbox->use_count + 1);
	size_t count = 0;

	for (size_t i = 0; i < sandbox->use_count; i++)
		if (service_describe_secret(sandbox->uses[i], secret))
			uses[count++] = sandbox->uses[i];
	if (count)
		return bind_to(loader, secret, uses, count, true);
	if (secret->has_own_to || secret->to->count)
		return secret;
	uses[0] = use_read(loader, slice_of(secret->service->name), &(struct node){0});
	if (uses[0])
		return bind_to(loader, secret, uses, 1, false);
	error_write_prefix(loader->error, "sandbox %s holds %s", sandbox->name, secret->name);
	return NULL;
}

static bool is_described(const struct sandbox *sandbox, const struct secret_spec *secret)
{
	for (size_t i = 0; i < sandbox->use_count; i++)
		if (service_describe_secret(sandbox->uses[i], secret))
			return true;
	return secret->service != NULL;
}

static bool has_optional(struct capture_specs specs)
{
	for (size_t i = 0; i < specs.count; i++)
		if (specs.items[i].is_optional)
			return true;
	return false;
}

static void add_captures(struct buffer *list, struct table *seen, const struct service_use *use,
                         bool only_optional)
{
	for (size_t i = 0; i < use->capture_count; i++) {
		const struct capture *capture = &use->captures[i];
		if ((capture->is_optional || !only_optional) &&
		    table_add(seen, slice_of(capture->identity), list))
			buffer_add(list, slice_make(&capture, sizeof(void *)));
	}
}

/* Lists the captures of the sandbox's uses, and the optional ones of its secrets' services. */
static bool gather_captures(struct loader *loader, struct sandbox *sandbox)
{
	SCOPED(buffer_release) struct buffer list = buffer_growing(SIZE_MAX / 2);
	SCOPED(table_release) struct table seen = {0};

	for (size_t i = 0; i < sandbox->use_count; i++)
		add_captures(&list, &seen, sandbox->uses[i], false);
	for (size_t i = 0; i < sandbox->secret_count; i++) {
		const struct service_spec *service = sandbox->secrets[i]->service;
		if (!service || !service->routes[ROUTE_READ].count || !has_optional(service->captures))
			continue;

		const struct service_use *use =
			use_read(loader, slice_of(service->name), &(struct node){0});
		if (!use)
			return false;
		add_captures(&list, &seen, use, true);
	}
	sandbox->capture_count = buffer_length(&list) / sizeof(void *);
	sandbox->captures =
		slice_copy(ARENA_NEW(loader->kept, const struct capture *, sandbox->capture_count),
	               buffer_slice(&list));
	return true;
}

bool credentials_bind(struct loader *loader, struct sandbox *sandbox)
{
	const struct secret_spec **bound = NULL;

	for (size_t i = 0; i < sandbox->secret_count; i++) {
		if (!is_described(sandbox, sandbox->secrets[i]))
			continue;
		if (!bound) {
			bound = ARENA_NEW(loader->kept, const struct secret_spec *, sandbox->secret_count);
			memcpy(bound, sandbox->secrets, sandbox->secret_count * sizeof(void *));
			sandbox->secrets = bound;
		}
		bound[i] = bind_one(loader, sandbox, bound[i]);
		if (!bound[i])
			return false;
	}
	return gather_captures(loader, sandbox);
}
