#include "daemon/worker/accept/listener.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "daemon/io/socket.h"
#include "daemon/ipc/messages.h"
#include "daemon/worker/accept/balance.h"
#include "daemon/worker/accept/socks.h"
#include "daemon/worker/accept/transparent.h"
#include "daemon/worker/dns/responder.h"
#include "policy/net/alias.h"

#include <stdlib.h>

static const enum listener_kind netns_socket_kinds[NETNS_SOCKET_COUNT] = {
	[NETNS_SOCKET_PROXY] = LISTENER_PROXY,
	[NETNS_SOCKET_TRANSPARENT] = LISTENER_TRANSPARENT,
	[NETNS_SOCKET_DNS_TCP] = LISTENER_DNS,
	[NETNS_SOCKET_DNS_UDP] = LISTENER_DNS,
};

struct tenant *listener_tenant(const struct listener *listener, const struct address *source)
{
	const struct sandbox *sandbox = listener->owner;

	if (!sandbox && source->family != ADDRESS_NONE)
		sandbox = policy_sandbox_at(worker_policy(listener->worker), source);
	return sandbox ? tenant_find(listener->worker, slice_of(sandbox->name)) : NULL;
}

static void on_accepted(struct acceptor *acceptor, int fd, const struct address *peer)
{
	static void (*const first_stages[])(struct client * client) = {
		[LISTENER_PROXY] = socks_or_http_start,
		[LISTENER_TRANSPARENT] = transparent_start,
		[LISTENER_DNS] = responder_start_stream,
	};
	struct listener *listener = CONTAINER_OF(acceptor, struct listener, acceptor);

	first_stages[listener->kind](client_new(listener, fd, peer));
	balance_announce(listener->worker);
}

static bool gives_way(struct acceptor *acceptor)
{
	return balance_is_ahead(CONTAINER_OF(acceptor, struct listener, acceptor)->worker);
}

static void take_socket(struct listener *listener, int *fd)
{
	if (listener->worker->phase != WORKER_SERVING)
		return;
	if (socket_is_datagram(*fd)) {
		if (!listener->responder)
			listener->responder = responder_new(listener, fd_steal(fd));
	} else if (!listener->accepting) {
		acceptor_open(&listener->acceptor, fd_steal(fd), on_accepted);
		listener->acceptor.gives_way = gives_way;
		listener->accepting = true;
		balance_announce(listener->worker);
	}
}

bool listener_start(struct worker *worker, struct slice address, int *fd)
{
	struct listener *listener = table_get(&worker->listeners, address);

	if (listener)
		take_socket(listener, fd);
	return listener != NULL;
}

static void listener_stop(struct listener *listener)
{
	if (listener->accepting)
		acceptor_close(&listener->acceptor);
	listener->accepting = false;
	responder_free(STEAL(listener->responder));
}

void listeners_stop(struct worker *worker)
{
	struct listener *listener;

	TABLE_EACH (listener, &worker->listeners)
		listener_stop(listener);
	balance_announce(worker);
}

static struct listener *find_or_add(struct worker *worker, const char *key)
{
	struct listener *listener = table_get(&worker->listeners, slice_of(key));

	if (!listener) {
		listener = NEW(struct listener);
		*listener = (struct listener){.worker = worker, .key = slice_duplicate(slice_of(key))};
		table_put(&worker->listeners, slice_of(listener->key), listener);
	}
	return listener;
}

static char *netns_socket_key(struct slice id, enum netns_socket socket)
{
	return memory_format("%s %.*s", listener_kind_name(netns_socket_kinds[socket]), SLICE_ARGS(id));
}

void listeners_attach(struct worker *worker, struct slice id, struct slice sandbox,
                      struct slice run, int *fds)
{
	const struct sandbox *owner = policy_sandbox(worker_policy(worker), sandbox);

	for (enum netns_socket socket = 0; owner && socket < NETNS_SOCKET_COUNT; socket++) {
		SCOPED(memory_release) char *key = netns_socket_key(id, socket);
		struct listener *listener = find_or_add(worker, key);
		if (!listener->netns_socket_for) {
			listener->kind = netns_socket_kinds[socket];
			listener->owner = owner;
			listener->gateway = alias_of_gateway;
			listener->netns_socket_for = slice_duplicate(sandbox);
			listener->run = slice_duplicate(run);
		}
		take_socket(listener, &fds[socket]);
	}
}

void listeners_detach(struct worker *worker, struct slice id)
{
	for (enum netns_socket socket = 0; socket < NETNS_SOCKET_COUNT; socket++) {
		SCOPED(memory_release) char *key = netns_socket_key(id, socket);
		struct listener *listener = table_get(&worker->listeners, slice_of(key));
		if (listener)
			listener->gone = true;
	}
}

void listener_bind(struct worker *worker, const struct listener_spec *spec)
{
	struct listener *listener = find_or_add(worker, spec->address);

	listener->kind = spec->kind;
	listener->owner = spec->owner;
	listener->gone = false;
	if (spec->kind == LISTENER_DNS)
		listener->gateway = alias_gateway(worker_policy(worker), spec);
	else
		responder_free(STEAL(listener->responder));
}

void listeners_update(struct worker *worker)
{
	const struct policy *policy = worker_policy(worker);
	struct listener *listener;

	TABLE_EACH (listener, &worker->listeners) {
		listener->owner = policy_sandbox(policy, slice_of(listener->netns_socket_for));
		listener->gone = !listener->owner;
	}
	POLICY_EACH_LISTENER (spec, policy)
		if (spec->kind != LISTENER_METRICS)
			listener_bind(worker, spec);
}

static void listener_free(struct listener *listener)
{
	listener_stop(listener);
	free(listener->key);
	free(listener->netns_socket_for);
	free(listener->run);
	free(listener);
}

void listener_remove(struct worker *worker, const struct listener_spec *spec)
{
	listener_free(table_remove(&worker->listeners, slice_of(spec->address)));
}

void listeners_sweep(struct worker *worker)
{
	struct table kept = {0};
	struct listener *listener;

	TABLE_EACH (listener, &worker->listeners) {
		if (listener->gone)
			listener_free(listener);
		else
			table_put(&kept, slice_of(listener->key), listener);
	}
	table_release(&worker->listeners);
	worker->listeners = kept;
}

void listeners_disown(struct worker *worker, const struct sandbox *sandbox)
{
	struct listener *listener;

	TABLE_EACH (listener, &worker->listeners)
		listener->gone |= listener->owner == sandbox;
	listeners_sweep(worker);
}

void listeners_free(struct worker *worker)
{
	struct listener *listener;

	TABLE_EACH (listener, &worker->listeners)
		listener->gone = true;
	listeners_sweep(worker);
}
