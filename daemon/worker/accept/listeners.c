#include "daemon/worker/accept/listeners.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "daemon/io/acceptor.h"
#include "daemon/io/socket.h"
#include "daemon/ipc/messages.h"
#include "daemon/worker/accept/socks.h"
#include "daemon/worker/accept/transparent.h"
#include "daemon/worker/dns/responder.h"
#include "policy/net/alias.h"

#include <stdlib.h>

struct entry {
	struct listener listener;
	struct listeners *listeners;
	char *key;           /* its address; in a namespace, its kind and the attachment's id */
	char *netns_sandbox; /* the name of the sandbox whose namespace it is in, or NULL */
	struct acceptor acceptor;
	bool accepting;
	struct responder *responder; /* for its UDP socket, if it has one */
};

static const enum listener_kind netns_socket_kinds[NETNS_SOCKET_COUNT] = {
	[NETNS_SOCKET_PROXY] = LISTENER_PROXY,
	[NETNS_SOCKET_TRANSPARENT] = LISTENER_TRANSPARENT,
	[NETNS_SOCKET_DNS_TCP] = LISTENER_DNS,
	[NETNS_SOCKET_DNS_UDP] = LISTENER_DNS,
};

static const struct policy *current_policy(const struct listeners *listeners)
{
	return listeners->clients->services.tenants->snapshot->policy;
}

static void on_accepted(struct acceptor *acceptor, int fd, const struct address *peer)
{
	static void (*const first_stages[])(struct client * client) = {
		[LISTENER_PROXY] = socks_or_http_start,
		[LISTENER_TRANSPARENT] = transparent_start,
		[LISTENER_DNS] = responder_start_stream,
	};
	struct entry *entry = CONTAINER_OF(acceptor, struct entry, acceptor);
	struct clients *clients = entry->listeners->clients;

	first_stages[entry->listener.kind](client_new(clients, &entry->listener, fd, peer));
	clients_announce(clients);
}

static bool gives_way(struct acceptor *acceptor)
{
	const struct listeners *listeners = CONTAINER_OF(acceptor, struct entry, acceptor)->listeners;

	clients_announce(listeners->clients);
	return current_policy(listeners)->workers != 1 &&
	       balance_is_ahead(&listeners->clients->balance);
}

static void take_socket(struct entry *entry, int *fd)
{
	struct clients *clients = entry->listeners->clients;

	if (clients->phase != CLIENTS_SERVING)
		return;
	if (socket_is_datagram(*fd)) {
		if (!entry->responder)
			entry->responder =
				responder_new(&entry->listener, clients->services.tenants, fd_steal(fd));
	} else if (!entry->accepting) {
		acceptor_open(&entry->acceptor, fd_steal(fd), on_accepted);
		entry->acceptor.gives_way = gives_way;
		entry->accepting = true;
		clients_announce(clients);
	}
}

bool listeners_start(struct listeners *listeners, struct slice address, int *fd)
{
	struct entry *entry = table_get(&listeners->by_key, address);

	if (entry)
		take_socket(entry, fd);
	return entry != NULL;
}

static void entry_stop(struct entry *entry)
{
	if (entry->accepting)
		acceptor_close(&entry->acceptor);
	entry->accepting = false;
	responder_free(STEAL(entry->responder));
}

void listeners_stop(struct listeners *listeners)
{
	struct entry *entry;

	TABLE_EACH (entry, &listeners->by_key)
		entry_stop(entry);
}

static struct entry *find_or_add(struct listeners *listeners, const char *key)
{
	struct entry *entry = table_get(&listeners->by_key, slice_of(key));

	if (!entry) {
		entry = NEW(struct entry);
		*entry = (struct entry){.listeners = listeners, .key = slice_duplicate(slice_of(key))};
		table_put(&listeners->by_key, slice_of(entry->key), entry);
	}
	return entry;
}

static char *netns_socket_key(struct slice id, enum netns_socket socket)
{
	return memory_format("%s %.*s", listener_kind_name(netns_socket_kinds[socket]), SLICE_ARGS(id));
}

void listeners_attach(struct listeners *listeners, struct slice id, struct slice sandbox,
                      struct slice run, int *fds)
{
	const struct sandbox *owner = policy_sandbox(current_policy(listeners), sandbox);

	for (enum netns_socket socket = 0; owner && socket < NETNS_SOCKET_COUNT; socket++) {
		SCOPED(memory_release) char *key = netns_socket_key(id, socket);
		struct entry *entry = find_or_add(listeners, key);
		if (!entry->netns_sandbox) {
			entry->listener.kind = netns_socket_kinds[socket];
			entry->listener.owner = owner;
			entry->listener.gateway = alias_of_gateway;
			entry->netns_sandbox = slice_duplicate(sandbox);
			entry->listener.run = slice_duplicate(run);
		}
		take_socket(entry, &fds[socket]);
	}
}

void listeners_detach(struct listeners *listeners, struct slice id)
{
	for (enum netns_socket socket = 0; socket < NETNS_SOCKET_COUNT; socket++) {
		SCOPED(memory_release) char *key = netns_socket_key(id, socket);
		struct entry *entry = table_get(&listeners->by_key, slice_of(key));
		if (entry)
			entry->listener.gone = true;
	}
}

void listeners_bind(struct listeners *listeners, const struct listener_spec *spec)
{
	struct entry *entry = find_or_add(listeners, spec->address);

	entry->listener.kind = spec->kind;
	entry->listener.owner = spec->owner;
	entry->listener.gone = false;
	if (spec->kind == LISTENER_DNS)
		entry->listener.gateway = alias_gateway(current_policy(listeners), spec);
	else
		responder_free(STEAL(entry->responder));
}

void listeners_update(struct listeners *listeners)
{
	const struct policy *policy = current_policy(listeners);
	struct entry *entry;

	TABLE_EACH (entry, &listeners->by_key) {
		entry->listener.owner = policy_sandbox(policy, slice_of(entry->netns_sandbox));
		entry->listener.gone = !entry->listener.owner;
	}
	POLICY_EACH_LISTENER (spec, policy)
		if (spec->kind != LISTENER_METRICS)
			listeners_bind(listeners, spec);
}

static void entry_free(struct entry *entry)
{
	entry_stop(entry);
	free(entry->key);
	free(entry->netns_sandbox);
	free(entry->listener.run);
	free(entry);
}

void listeners_remove(struct listeners *listeners, const struct listener_spec *spec)
{
	entry_free(table_remove(&listeners->by_key, slice_of(spec->address)));
}

void listeners_sweep(struct listeners *listeners)
{
	struct table kept = {0};
	struct entry *entry;

	TABLE_EACH (entry, &listeners->by_key) {
		if (entry->listener.gone)
			entry_free(entry);
		else
			table_put(&kept, slice_of(entry->key), entry);
	}
	table_release(&listeners->by_key);
	listeners->by_key = kept;
}

void listeners_disown(struct listeners *listeners, const struct sandbox *sandbox)
{
	struct entry *entry;

	TABLE_EACH (entry, &listeners->by_key)
		entry->listener.gone |= entry->listener.owner == sandbox;
	listeners_sweep(listeners);
}

void listeners_free(struct listeners *listeners)
{
	struct entry *entry;

	TABLE_EACH (entry, &listeners->by_key)
		entry->listener.gone = true;
	listeners_sweep(listeners);
}
