#include "policy/decide/address_guard.h"

static const void *narrowest(const struct pattern_map *map, const struct host *host)
{
	struct pattern_cursor cursor = pattern_cursor_at(host);

	return pattern_map_next(map, &cursor);
}

const struct fixed_host *policy_fixed_host(const struct policy *policy, const struct host *host)
{
	return narrowest(&policy->upstream.hosts, host);
}

static bool is_fixed(const struct policy *policy, const struct origin *origin,
                     const struct endpoint *endpoint)
{
	const struct fixed_host *fixed = policy_fixed_host(policy, &origin->host);

	for (size_t i = 0; fixed && i < fixed->count; i++) {
		const struct endpoint *answer = &fixed->endpoints[i];
		if (address_equal(&answer->address, &endpoint->address) &&
		    endpoint->port == (answer->port ? answer->port : origin->port))
			return true;
	}
	return false;
}

static bool may_be_private(const struct policy *policy, const struct host *host,
                           const struct address *address)
{
	struct pattern_cursor cursor = pattern_cursor_at(host);

	for (const struct network_list *list;
	     (list = pattern_map_next(&policy->upstream.private_names, &cursor));)
		for (size_t i = 0; i < list->count; i++)
			if (network_contains(&list->networks[i], address))
				return true;
	return false;
}

bool policy_listens_everywhere(const struct policy *policy, uint16_t port)
{
	return policy_listener_at(policy, &(struct endpoint){{.family = ADDRESS_V4}, port}) ||
	       policy_listener_at(policy, &(struct endpoint){{.family = ADDRESS_V6}, port});
}

static bool is_own_listener(const struct policy *policy, const struct endpoint *endpoint,
                            bool is_local)
{
	return policy_listener_at(policy, endpoint) ||
	       ((is_local || address_is_loopback(&endpoint->address)) &&
	        policy_listens_everywhere(policy, endpoint->port));
}

bool policy_may_dial(const struct permit *permit, const struct endpoint *endpoint, bool is_local)
{
	if (!permit->sandbox)
		return false;

	const struct policy *policy = permit->sandbox->policy;
	const struct origin *origin = &permit->target->origin;
	const struct address *address = &endpoint->address;

	if (!address_is_unicast(address) || is_own_listener(policy, endpoint, is_local))
		return false;
	return address_is_public(address) || is_fixed(policy, origin, endpoint) ||
	       may_be_private(policy, &origin->host, address) ||
	       (permit->is_named && address_equal(&origin->host.address, address) &&
	        endpoint->port == origin->port);
}

const struct origin *permit_parent(const struct permit *permit)
{
	return policy_parent(permit->sandbox->policy, &permit->target->origin.host);
}

const struct origin *policy_parent(const struct policy *policy, const struct host *host)
{
	const struct upstream_spec *upstream = &policy->upstream;

	if (!upstream->proxy || narrowest(&upstream->hosts, host) ||
	    narrowest(&upstream->private_names, host) ||
	    (host_is_address(host) && !address_is_public(&host->address)))
		return NULL;
	return upstream->proxy;
}

bool policy_may_ask_parent(const struct permit *permit)
{
	struct slice name = host_slice(&permit->target->origin.host);

	return permit->is_named || host_is_address(&permit->target->origin.host) ||
	       (slice_has(name, '.') && !slice_ends_with(name, SLICE(".localhost")));
}

bool policy_may_dial_parent(const struct policy *policy, const struct endpoint *endpoint,
                            bool is_local)
{
	return address_is_unicast(&endpoint->address) && !is_own_listener(policy, endpoint, is_local);
}
