#include "policy/net/alias.h"

#include "base/hash.h"
#include "policy/decide/grant.h"

enum {
	RANGE_SIZE = 1 << 17
};

const struct address alias_of_gateway = {ADDRESS_V4, {198, 18, 0, 1}};

struct alias {
	struct host name;
	struct address address;
};

static bool is_free(const struct policy *policy, const struct address *address)
{
	/* Some clients take an address that ends in 0 or 255 for a network's. */
	return address->bytes[3] != 0 && address->bytes[3] != 255 &&
	       !address_equal(address, &alias_of_gateway) &&
	       !table_get(&policy->alias_addresses, KEY_OF(*address));
}

static const struct grant *grant_at(const struct grant *grant, const struct address *address)
{
	while (grant && (grant->alias.family == ADDRESS_NONE || !address_equal(&grant->alias, address)))
		grant = grant->next;
	return grant;
}

static struct address choose(const struct policy *policy, const struct grant *grants,
                             const struct table *taken, struct slice name)
{
	static const uint64_t fixed_key[2];
	uint64_t place = hash_keyed(fixed_key, name);
	struct address address;

	do {
		place = (place + 1) % RANGE_SIZE;
		address = (struct address){
			ADDRESS_V4,
			{198, (uint8_t)(18 + (place >> 16)), (uint8_t)(place >> 8), (uint8_t)place}};
	} while (!is_free(policy, &address) || grant_at(grants, &address) ||
	         (taken && table_get(taken, KEY_OF(address))));
	return address;
}

bool alias_assign(struct policy *policy, const struct rule *rule)
{
	if (rule->use == RULE_DENY || !protocol_of(rule->scheme)->needs_alias || rule->is_address ||
	    rule->reach != RULE_EXACT || table_get(&policy->alias_names, rule->host))
		return true;

	struct alias *alias = STORE_NEW(&policy->store, struct alias);
	if (policy->alias_names.count == ALIASES_MAX || !host_parse(rule->host, &alias->name))
		return false;
	alias->address = choose(policy, NULL, NULL, rule->host);
	store_put(&policy->store, &policy->alias_names, host_slice(&alias->name), alias);
	store_put(&policy->store, &policy->alias_addresses, KEY_OF(alias->address), alias);
	return true;
}

static bool needs_alias(const struct rule *rule, const void *unused)
{
	(void)unused;
	return protocol_of(rule->scheme)->needs_alias;
}

/* Without this check, a sandbox could learn the names in another's rules by trying addresses. */
static bool is_known_to(const struct sandbox *sandbox, const struct alias *alias)
{
	return alias && (rule_sets_any_on_host(sandbox->allow, &alias->name, needs_alias, NULL) ||
	                 rule_sets_any_on_host(sandbox->ask, &alias->name, needs_alias, NULL));
}

const struct address *alias_address(const struct sandbox *sandbox, const struct host *name)
{
	const struct alias *alias = table_get(&sandbox->policy->alias_names, host_slice(name));

	for (const struct grant *grant = sandbox_grants(sandbox); grant; grant = grant->next)
		if (grant->alias.family != ADDRESS_NONE && host_equal(&grant->alias_name, name))
			return &grant->alias;
	return is_known_to(sandbox, alias) ? &alias->address : NULL;
}

const struct host *alias_name(const struct sandbox *sandbox, const struct address *address)
{
	const struct alias *alias = table_get(&sandbox->policy->alias_addresses, KEY_OF(*address));
	const struct grant *grant = grant_at(sandbox_grants(sandbox), address);

	if (grant)
		return &grant->alias_name;
	return is_known_to(sandbox, alias) ? &alias->name : NULL;
}

struct address alias_for_grant(const struct sandbox *sandbox, const struct host *name)
{
	const struct address *known = alias_address(sandbox, name);
	const struct alias *alias = table_get(&sandbox->policy->alias_names, host_slice(name));

	if (known || alias)
		return known ? *known : alias->address;
	return choose(sandbox->policy, sandbox_grants(sandbox), NULL, host_slice(name));
}

struct address alias_for_lookup(const struct sandbox *sandbox, const struct host *name,
                                const struct table *taken)
{
	return choose(sandbox->policy, sandbox_grants(sandbox), taken, host_slice(name));
}

struct address alias_gateway(const struct policy *policy, const struct listener_spec *dns)
{
	/* A query over a Unix socket has no destination address that could serve as the gateway. */
	const struct address usual = dns->unix_path ? alias_of_gateway : (struct address){0};
	struct address gateway = {0};

	for (size_t i = 0; i < policy->listener_count; i++) {
		const struct listener_spec *other = &policy->listeners[i];
		const struct address *address = &other->endpoint.address;
		if (other->kind != LISTENER_TRANSPARENT || other->unix_path ||
		    (other->owner && other->owner != dns->owner))
			continue;
		if (address_is_unspecified(address) || address_equal(address, &dns->endpoint.address))
			return usual;
		if (gateway.family == ADDRESS_NONE || other->owner)
			gateway = *address;
	}
	return gateway.family == ADDRESS_NONE ? usual : gateway;
}
