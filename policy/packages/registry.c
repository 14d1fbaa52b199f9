#include "policy/packages/registry.h"

#include "policy/net/path.h"

enum {
	SEGMENTS_MAX = 32,
	DECODING = PATH_DEEP | PATH_SPLIT,
};

struct segments {
	struct slice items[SEGMENTS_MAX];
	size_t count;
};

/* Another rule may allow the registry's host by the other scheme. */
static bool is_same_server(const struct origin *a, const struct origin *b)
{
	return slice_equal(host_slice(&a->host), host_slice(&b->host)) &&
	       (a->port == b->port || (a->port == scheme_default_port(a->scheme) &&
	                               b->port == scheme_default_port(b->scheme)));
}

/* Takes the next segment that is not empty from what path_read() gave. */
static bool take_segment(struct slice *rest, struct slice *segment)
{
	while (slice_cut(rest, '\0', segment))
		if (segment->length)
			return true;
	return false;
}

/* Some servers ignore letter case, and parameters after a semicolon. */
static bool take_root(struct slice *rest, struct slice root)
{
	SCOPED(path_form_release) struct path_form form = {0};
	struct slice wanted, found;

	for (root = path_read(&form, root, DECODING); take_segment(&root, &wanted);)
		if (!take_segment(rest, &found) ||
		    !slice_equal_caseless(slice_head(found, slice_find(found, SLICE(";"))), wanted))
			return false;
	return true;
}

static bool is_npm_file(struct slice segment)
{
	return slice_find_caseless(segment, SLICE(".tgz")) < segment.length;
}

/* `rest` is "-", perhaps the scope again, and NAME-VERSION.tgz. */
static bool read_npm_file(const struct slice *rest, size_t count, struct slice scope,
                          struct slice name, struct slice *version)
{
	*version = rest[count - 1];
	if (!slice_equal(rest[0], SLICE("-")) ||
	    !(count == 2 || (count == 3 && slice_equal(rest[1], scope))) ||
	    !slice_take_prefix(version, name) || !slice_take_prefix(version, SLICE("-")) ||
	    !slice_ends_with(*version, SLICE(".tgz")))
		return false;
	version->length -= strlen(".tgz");
	return package_is_word(*version);
}

static enum package_route_kind read_npm(const struct registry *registry,
                                        const struct segments *path, struct arena *arena,
                                        struct package_route *route)
{
	const struct slice *items = path->items;

	if (path->count == 0)
		return PACKAGE_ROUTE_NONE;
	if (slice_equal(items[0], SLICE("-")))
		return is_npm_file(items[path->count - 1]) ? PACKAGE_ROUTE_UNKNOWN : PACKAGE_ROUTE_NONE;

	size_t used = items[0].data[0] == '@' ? 2 : 1;
	struct slice scope = used == 2 ? items[0] : SLICE(""), name = items[used - 1];
	if (!package_is_word(name) || (scope.length && !package_is_word(slice_skip(scope, 1))) ||
	    scope.length + name.length >= PACKAGE_NAME_MAX)
		return PACKAGE_ROUTE_UNKNOWN;
	route->package.name = slice_of(arena_format(arena, "%.*s%s%.*s", SLICE_ARGS(scope),
	                                            scope.length ? "/" : "", SLICE_ARGS(name)));
	route->index_path =
		slice_of(arena_format(arena, "%.*s/%.*s%s%.*s", SLICE_ARGS(registry->path),
	                          SLICE_ARGS(scope), scope.length ? "%2f" : "", SLICE_ARGS(name)));
	if (path->count == used)
		return PACKAGE_ROUTE_METADATA;
	/* NAME/VERSION and NAME/TAG describe one version, and hold none of its code. */
	if (path->count == used + 1 && package_is_word(items[used]) && !is_npm_file(items[used]))
		return PACKAGE_ROUTE_NONE;
	return read_npm_file(items + used, path->count - used, scope, name, &route->package.version)
	           ? PACKAGE_ROUTE_FILE
	           : PACKAGE_ROUTE_UNKNOWN;
}

static bool is_simple_index(const struct registry *registry, const struct segments *path)
{
	return path->count >= 2 ? slice_is_listed(path->items[path->count - 2], "simple +simple")
	                        : slice_ends_with(registry->path, SLICE("simple"));
}

static struct slice pypi_index_path(const struct registry *registry, const struct package *package,
                                    struct arena *arena)
{
	char storage[PACKAGE_NAME_MAX];
	struct buffer name = buffer_fixed(storage, sizeof storage);
	bool is_index = slice_ends_with(registry->path, SLICE("simple"));

	package_format_name(&name, package);
	return slice_of(arena_format(arena, "%.*s%s/%.*s/", SLICE_ARGS(registry->path),
	                             is_index ? "" : "/simple", SLICE_ARGS(buffer_slice(&name))));
}

static enum package_route_kind read_pypi(const struct registry *registry,
                                         const struct segments *path, struct arena *arena,
                                         struct package_route *route)
{
	if (path->count == 0)
		return PACKAGE_ROUTE_NONE;

	struct slice last = path->items[path->count - 1];
	struct package described;
	if (pypi_parse_file(last, &route->package)) {
		route->file = last;
		route->index_path = pypi_index_path(registry, &route->package, arena);
		return PACKAGE_ROUTE_FILE;
	}
	/* This lists a file's dependencies (PEP 658). */
	if (slice_ends_with(last, SLICE(".metadata")) &&
	    pypi_parse_file(slice_head(last, last.length - strlen(".metadata")), &described))
		return PACKAGE_ROUTE_NONE;
	if (registry->index)
		return PACKAGE_ROUTE_UNKNOWN;
	if (is_simple_index(registry, path) && package_is_word(last)) {
		route->package = (struct package){ECOSYSTEM_PYPI, .name = last};
		if (path->count <= 2)
			route->index_path = pypi_index_path(registry, &route->package, arena);
		return PACKAGE_ROUTE_METADATA;
	}
	for (size_t i = 0; i < path->count; i++)
		if (pypi_mentions_file(path->items[i]))
			return PACKAGE_ROUTE_UNKNOWN;
	return PACKAGE_ROUTE_NONE;
}

/* False if the path is not below the registry's root. */
static bool read_route(const struct registry *registry, const struct target *target,
                       struct arena *arena, struct package_route *route)
{
	SCOPED(path_form_release) struct path_form form = {0};
	struct segments path = {0};

	*route = (struct package_route){PACKAGE_ROUTE_UNKNOWN, .package.ecosystem = registry->ecosystem,
	                                .index = registry->index ? *registry->index : target->origin};
	if (path_is_ambiguous(target->path))
		return true;

	struct slice rest = path_read(&form, target->path, DECODING);
	if (!take_root(&rest, registry->path))
		return false;
	rest = arena_copy(arena, rest);
	for (struct slice segment; take_segment(&rest, &segment); path.items[path.count++] = segment)
		if (path.count == SEGMENTS_MAX)
			return true;
	route->kind = (registry->ecosystem == ECOSYSTEM_NPM ? read_npm : read_pypi)(registry, &path,
	                                                                            arena, route);
	if (!route->index_path.length)
		route->index_path = target->path;
	return true;
}

/* Publishing and auditing pass. A server may answer a POST for a file as it would a GET. */
static bool can_fetch(const struct target *target, enum package_route_kind kind)
{
	if (target->override.length || slice_is_listed(target->method, "GET HEAD"))
		return true;
	return kind != PACKAGE_ROUTE_METADATA && !slice_is_listed(target->method, "PUT DELETE");
}

void registries_match(const struct registry *first, const struct target *target,
                      struct arena *arena, struct registry_match *best)
{
	struct package_route route;

	for (const struct registry *registry = first; registry; registry = registry->next) {
		size_t length = registry->path.length;

		if (length < best->root_length || !is_same_server(&registry->origin, &target->origin) ||
		    !read_route(registry, target, arena, &route))
			continue;
		if (!can_fetch(target, route.kind))
			route.kind = PACKAGE_ROUTE_NONE;
		if (length > best->root_length || route.kind > best->route.kind ||
		    (route.kind == best->route.kind && registry->ecosystem == ECOSYSTEM_NPM))
			*best = (struct registry_match){route, length};
	}
}
