#include "policy/file/listeners.h"

#include <sys/un.h>

static bool parse_unix(struct loader *loader, const struct node *node, struct slice path,
                       struct listener_spec *listener)
{
	size_t most = sizeof((struct sockaddr_un){0}).sun_path - 1;

	if (!loader_path(loader, node, path, &listener->unix_path))
		return false;
	if (strlen(listener->unix_path) > most)
		return loader_fail(loader, node, "a socket's path has at most %zu bytes, and %s has more",
		                   most, listener->unix_path);
	listener->address = arena_format(loader->kept, "unix:%s", listener->unix_path);
	return true;
}

static bool parse_tcp(struct loader *loader, const struct node *node,
                      struct listener_spec *listener)
{
	char storage[ENDPOINT_TEXT_SIZE];
	struct buffer text = buffer_fixed(storage, sizeof storage);
	struct endpoint *endpoint = &listener->endpoint;

	if (!endpoint_parse(node->text, endpoint) || endpoint->port == 0)
		return loader_fail(loader, node,
		                   "cannot listen on \"%.100s\": write an IP address and a port from 1 to "
		                   "65535, as in 127.0.0.1:3128 or \"[::1]:3128\", or unix:PATH",
		                   node->text.data);
	endpoint->address = address_unmap(&endpoint->address);
	if (!address_is_unicast(&endpoint->address) && !address_is_unspecified(&endpoint->address))
		return loader_fail(loader, node, "cannot listen on %s: no one machine has that address",
		                   node->text.data);
	endpoint_format(&text, endpoint);
	listener->address = arena_copy(loader->kept, buffer_slice(&text)).data;
	return true;
}

/*
 * Returns a listener that conflicts with this one, or NULL. A listener on 0.0.0.0 or [::] conflicts
 * with any other on the same port and address family.
 */
static const struct listener_spec *claim_port(struct loader *loader, struct listener_spec *listener)
{
	const struct endpoint *endpoint = &listener->endpoint;
	const uint16_t key[] = {endpoint->address.family, endpoint->port};
	const struct listener_spec *first = table_get(&loader->ports, KEY_OF(key));

	if (!first)
		table_put(&loader->ports, arena_copy(&loader->scratch, KEY_OF(key)), listener);
	else if (address_is_unspecified(&first->endpoint.address) ||
	         address_is_unspecified(&endpoint->address))
		return first;
	return NULL;
}

static bool claim(struct loader *loader, const struct node *node, struct listener_spec *listener)
{
	struct policy *policy = loader->policy;
	struct slice address = slice_of(listener->address);
	const struct listener_spec *existing = table_get(&policy->listener_addresses, address);

	if (!existing && !listener->unix_path)
		existing = claim_port(loader, listener);
	if (existing)
		return loader_fail(loader, node,
		                   "cannot listen on %s: the listener %s at %s has it already",
		                   listener->address, existing->address, existing->source);
	store_put(&policy->store, &policy->listener_addresses, address, listener);
	buffer_add(&loader->listeners, slice_make(listener, sizeof *listener));
	return true;
}

/* `into` is a listener_spec with only the kind and the owner set. */
static bool read_address(struct loader *loader, const struct node *node, void *into)
{
	struct listener_spec *listener = ARENA_NEW(&loader->scratch, struct listener_spec, 1);
	struct slice text = node->text;

	*listener = *(struct listener_spec *)into;
	listener->source = loader_source(loader, node);
	return loader_expect_text(loader, node) &&
	       (slice_take_prefix(&text, SLICE("unix:")) ? parse_unix(loader, node, text, listener)
	                                                 : parse_tcp(loader, node, listener)) &&
	       claim(loader, node, listener);
}

/* The key that is being read gives the kind of listener. */
static bool read_addresses(struct loader *loader, const struct node *value, void *owner)
{
	struct listener_spec template = {.owner = owner};

	while (strcmp(listener_kind_name(template.kind), loader->key) != 0)
		template.kind++;
	if (owner && template.kind == LISTENER_METRICS)
		return loader_fail(
			loader, value,
			"the metrics are of all sandboxes: put this listener in the top `listen`");
	return value->kind == NODE_LIST ? loader_each(loader, value, read_address, &template)
	                                : read_address(loader, value, &template);
}

static bool read_listener(struct loader *loader, const struct node *node, void *owner)
{
	static const struct key kinds[] = {
		{"proxy", read_addresses},
		{"transparent", read_addresses},
		{"dns", read_addresses},
		{"metrics", read_addresses},
		{0},
	};

	if (node->kind != NODE_MAP || node->count == 0)
		return loader_fail(loader, node,
		                   "a listener is its kind and its address: {proxy: \"%.100s\"}",
		                   node->kind == NODE_TEXT ? node->text.data : "127.0.0.1:3128");
	return loader_keys(loader, node, kinds, owner);
}

bool read_listeners(struct loader *loader, const struct node *value, void *into)
{
	return loader_each(loader, value, read_listener, into);
}

void finish_listeners(struct loader *loader)
{
	struct policy *policy = loader->policy;
	struct slice bytes = arena_copy(loader->kept, buffer_slice(&loader->listeners));
	struct listener_spec *listeners = (void *)bytes.data;

	policy->listeners = listeners;
	policy->listener_count = bytes.length / sizeof *listeners;
	/* Until now, the table has pointed to temporary copies in the scratch arena. */
	for (size_t i = 0; i < policy->listener_count; i++)
		table_put(&policy->listener_addresses, slice_of(listeners[i].address), &listeners[i]);
}
