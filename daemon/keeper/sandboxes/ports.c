#include "daemon/keeper/sandboxes/ports.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "daemon/io/socket.h"
#include "policy/sandboxes/dynamic_sandbox.h"

#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

struct port {
	int fds[TRANSPORT_COUNT];
	char *address;
	char *unix_path;
};

static int open_socket(const struct listener_spec *listener, struct error *error)
{
	if (!listener->unix_path)
		return socket_listen_tcp(&listener->endpoint, error);

	SCOPED(memory_release) char *folder = slice_duplicate(slice_of(listener->unix_path));
	if (!file_make_folders(dirname(folder), 0755, error))
		return -1;
	return socket_listen_unix(listener->unix_path, 0666, error);
}

static bool needs_datagrams(const struct listener_spec *listener)
{
	return listener->kind == LISTENER_DNS && !listener->unix_path;
}

bool ports_add(struct ports *ports, const struct listener_spec *listener, struct error *error)
{
	struct port *port = table_get(&ports->by_address, slice_of(listener->address));

	if (!port) {
		int fd = open_socket(listener, error);
		if (fd < 0)
			return false;
		port = NEW(struct port);
		*port = (struct port){{fd, -1}, slice_duplicate(slice_of(listener->address)), NULL};
		if (listener->unix_path)
			port->unix_path = slice_duplicate(slice_of(listener->unix_path));
		table_put(&ports->by_address, slice_of(port->address), port);
	}
	int *datagrams = &port->fds[TRANSPORT_DATAGRAM];
	return !needs_datagrams(listener) || *datagrams >= 0 ||
	       (*datagrams = socket_bind_udp(&listener->endpoint, error)) >= 0;
}

bool ports_open(struct ports *ports, const struct policy *policy, struct error *error)
{
	for (size_t i = 0; i < policy->listener_count; i++) {
		const struct listener_spec *listener = &policy->listeners[i];
		if (!ports_add(ports, listener, error))
			return error_prefix(error, "%s: cannot listen on %s", listener->source,
			                    listener->address);
	}
	return true;
}

static void port_close(struct port *port)
{
	if (port->unix_path)
		unlink(port->unix_path);
	for (size_t i = 0; i < COUNT_OF(port->fds); i++)
		fd_close(&port->fds[i]);
	free(port->unix_path);
	free(port->address);
	free(port);
}

void ports_drop(struct ports *ports, const struct listener_spec *listener)
{
	struct port *port = table_remove(&ports->by_address, slice_of(listener->address));

	if (port)
		port_close(port);
}

void ports_keep(struct ports *ports, const struct policy *policy)
{
	struct table kept = {0};
	struct port *port;

	for (const struct listener_spec *listener = NULL;
	     policy && (listener = policy_next_listener(policy, listener));) {
		port = table_get(&ports->by_address, slice_of(listener->address));
		if (port && !needs_datagrams(listener))
			fd_close(&port->fds[TRANSPORT_DATAGRAM]);
		if (port)
			table_put(&kept, slice_of(port->address), port);
	}
	TABLE_EACH (port, &ports->by_address)
		if (!table_get(&kept, slice_of(port->address)))
			port_close(port);
	table_release(&ports->by_address);
	ports->by_address = kept;
}

int ports_socket(const struct ports *ports, const struct listener_spec *listener,
                 enum transport transport)
{
	const struct port *port = table_get(&ports->by_address, slice_of(listener->address));

	return port ? port->fds[transport] : -1;
}
