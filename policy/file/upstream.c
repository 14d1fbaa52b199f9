#include "policy/file/upstream.h"

#include "policy/decide/address_guard.h"
#include "policy/file/secret/sources.h"

enum {
	DNS_PORT = 53
};

/*
 * For the next three readers, `into` points to a cursor in an array. Each fills one element and
 * advances the cursor.
 */
static bool read_endpoint(struct loader *loader, const struct node *node, void *into)
{
	struct endpoint *endpoint = (*(struct endpoint **)into)++;

	if (!loader_expect_text(loader, node))
		return false;
	if (!endpoint_parse(node->text, endpoint))
		return loader_fail(loader, node,
		                   "\"%.100s\" is not an IP address with an optional port, such as "
		                   "10.0.0.5, 10.0.0.5:8443 or \"[::1]:8443\"",
		                   node->text.data);
	return address_is_unicast(&endpoint->address) ||
	       loader_fail(loader, node, "%s is not the address of one machine", node->text.data);
}

static bool read_network(struct loader *loader, const struct node *node, void *into)
{
	return loader_network(loader, node, (*(struct network **)into)++);
}

static bool read_ca_path(struct loader *loader, const struct node *node, void *into)
{
	return loader_expect_text(loader, node) &&
	       loader_path(loader, node, node->text, (*(const char ***)into)++);
}

static bool read_resolvers(struct loader *loader, const struct node *value, void *into)
{
	struct upstream_spec *upstream = into;
	size_t count = loader_count(value);
	struct endpoint *resolvers = ARENA_NEW(loader->kept, struct endpoint, count), *next = resolvers;

	if (!loader_each(loader, value, read_endpoint, &next))
		return false;
	for (size_t i = 0; i < count; i++)
		resolvers[i].port = resolvers[i].port ? resolvers[i].port : DNS_PORT;
	upstream->resolvers = resolvers;
	upstream->resolver_count = count;
	return true;
}

static bool read_ca(struct loader *loader, const struct node *value, void *into)
{
	struct upstream_spec *upstream = into;
	const char **next = ARENA_NEW(loader->kept, const char *, loader_count(value));

	upstream->ca_paths = next;
	upstream->ca_count = loader_count(value);
	return loader_each(loader, value, read_ca_path, &next);
}

static bool add_name(struct loader *loader, struct pattern_map *map, const struct node *key,
                     void *value)
{
	enum rule_reach reach;
	struct host host;

	if (!pattern_parse(key->text, &reach, &host, loader->error))
		return loader_place(loader, key);
	if (host_is_address(&host))
		return loader_fail(
			loader, key, "%s takes names; an address needs only a rule that names it", loader->key);
	if (pattern_map_get(map, reach, host_slice(&host)))
		return loader_fail(loader, key, "\"%s\" is repeated in another spelling", key->text.data);
	pattern_map_put(&loader->policy->store, map, reach, arena_copy(loader->kept, host_slice(&host)),
	                value);
	return true;
}

static bool read_fixed_host(struct loader *loader, const struct item *item, struct pattern_map *map)
{
	struct fixed_host *fixed = ARENA_NEW(loader->kept, struct fixed_host, 1);
	struct endpoint *next = ARENA_NEW(loader->kept, struct endpoint, loader_count(item->value));

	*fixed = (struct fixed_host){next, loader_count(item->value)};
	if (!add_name(loader, map, item->key, fixed))
		return false;
	if (fixed->count == 0)
		return loader_fail(loader, item->key, "%s needs an address", item->key->text.data);
	return loader_each(loader, item->value, read_endpoint, &next);
}

static bool read_hosts(struct loader *loader, const struct node *value, void *into)
{
	struct upstream_spec *upstream = into;

	if (!loader_expect_map(loader, value))
		return false;
	for (size_t i = 0; i < value->count; i++)
		if (!read_fixed_host(loader, &value->items[i], &upstream->hosts))
			return false;
	return true;
}

static bool read_private(struct loader *loader, const struct node *value, void *into)
{
	struct upstream_spec *upstream = into;

	if (!loader_expect_map(loader, value))
		return false;
	for (size_t i = 0; i < value->count; i++) {
		const struct item *item = &value->items[i];
		struct network_list *list = ARENA_NEW(loader->kept, struct network_list, 1);
		struct network *next = ARENA_NEW(loader->kept, struct network, loader_count(item->value));

		*list = (struct network_list){next, loader_count(item->value)};
		if (!add_name(loader, &upstream->private_names, item->key, list) ||
		    !loader_each(loader, item->value, read_network, &next))
			return false;
	}
	return true;
}

static bool read_proxy(struct loader *loader, const struct node *value, void *into)
{
	struct origin *proxy = ARENA_NEW(loader->kept, struct origin, 1);
	struct slice rest;

	if (!loader_expect_text(loader, value))
		return false;
	if (slice_has(value->text, '@'))
		return loader_fail(loader, value,
		                   "the parent's password does not belong in the file: give proxy_auth a "
		                   "source of USER:PASSWORD, as in {from: {env: PROXY_AUTH}}");
	if (!origin_parse(value->text, proxy, &rest) || proxy->scheme != SCHEME_HTTP ||
	    (rest.length && !slice_equal(rest, SLICE("/"))))
		return loader_fail(loader, value, "proxy is http://HOST:PORT, and not \"%.100s\"",
		                   value->text.data);
	((struct upstream_spec *)into)->proxy = proxy;
	return true;
}

static bool read_proxy_auth(struct loader *loader, const struct node *value, void *into)
{
	static const struct key keys[] = {
		{"from", read_secret_source},
		{0},
	};
	struct upstream_spec *upstream = into;
	struct secret_spec *secret = upstream->proxy_auth =
		ARENA_NEW(loader->kept, struct secret_spec, 1);

	secret->name = "upstream.proxy_auth";
	secret->source = loader_source(loader, value);
	if (!upstream->proxy)
		return loader_fail(loader, value, "proxy_auth needs a proxy beside it");
	return loader_keys(loader, value, keys, secret) &&
	       (secret->from.name ||
	        loader_fail(loader, value,
	                    "proxy_auth needs a source, as in {from: {env: PROXY_AUTH}}"));
}

void finish_sources(struct loader *loader)
{
	struct policy *policy = loader->policy;
	const struct secret_spec **sources =
		ARENA_NEW(loader->kept, const struct secret_spec *, policy->secret_count + 1);

	for (size_t i = 0; i < policy->secret_count; i++)
		sources[policy->source_count++] = &policy->secrets[i];
	if (policy->upstream.proxy_auth) {
		policy->upstream.proxy_auth->index = policy->source_count;
		sources[policy->source_count++] = policy->upstream.proxy_auth;
	}
	policy->sources = sources;
}

bool read_upstream(struct loader *loader, const struct node *value, void *into)
{
	static const struct key keys[] = {
		{"resolvers", read_resolvers},
		{"hosts", read_hosts},
		{"private", read_private},
		{"ca", read_ca},
		{"proxy", read_proxy},
		{"proxy_auth", read_proxy_auth},
		{0},
	};

	return loader_keys(loader, value, keys, &((struct policy *)into)->upstream);
}
