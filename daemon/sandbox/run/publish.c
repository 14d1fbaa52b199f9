#include "daemon/sandbox/run/publish.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "daemon/io/acceptor.h"
#include "daemon/io/socket.h"
#include "daemon/sandbox/run/init.h"
#include "daemon/sandbox/run/pump.h"

#include <stdlib.h>

enum {
	CONNECTIONS_MAX = 400 /* two descriptors each, within the usual limit of 1,024 */
};

struct port {
	struct link link;
	struct publisher *publisher;
	struct acceptor acceptor;
	uint16_t number; /* in the sandbox */
};

struct connection {
	struct link link;
	struct publisher *publisher;
	int outer, inner;
	struct pump inward, outward;
	unsigned directions_open;
};

static void connection_free(struct connection *connection)
{
	list_remove(&connection->link);
	pump_stop(&connection->inward);
	pump_stop(&connection->outward);
	fd_close(&connection->outer);
	fd_close(&connection->inner);
	free(connection);
}

static void end_direction(struct connection *connection, const struct pump *pump, bool failed)
{
	struct publisher *publisher = connection->publisher;

	shutdown(pump->to, SHUT_WR);
	/* A server that stops reading may still have an answer on its way. */
	if (--connection->directions_open && !(failed && pump == &connection->outward))
		return;
	connection_free(connection);
	if (publisher->joined.count == 0)
		publisher->idle(publisher);
}

static void on_inward_end(struct pump *pump, bool failed)
{
	end_direction(CONTAINER_OF(pump, struct connection, inward), pump, failed);
}

static void on_outward_end(struct pump *pump, bool failed)
{
	end_direction(CONTAINER_OF(pump, struct connection, outward), pump, failed);
}

void publisher_join(struct publisher *publisher, int inner)
{
	struct connection *connection = LIST_ITEM(publisher->waiting.first, struct connection, link);

	if (!connection) {
		fd_close(&inner);
		return;
	}
	if (inner < 0) {
		connection_free(connection);
		return;
	}
	list_append(&publisher->joined, &connection->link);
	connection->inner = inner;
	connection->inward =
		(struct pump){.from = connection->outer, .to = inner, .ended = on_inward_end};
	connection->outward =
		(struct pump){.from = inner, .to = connection->outer, .ended = on_outward_end};
	connection->directions_open = 2;
	pump_start(&connection->inward);
	pump_start(&connection->outward);
}

static void on_accepted(struct acceptor *acceptor, int fd, const struct address *peer)
{
	const struct port *port = CONTAINER_OF(acceptor, struct port, acceptor);
	struct publisher *publisher = port->publisher;
	char storage[2];
	struct buffer body = buffer_fixed(storage, sizeof storage);

	(void)peer;
	if (publisher->waiting.count + publisher->joined.count >= CONNECTIONS_MAX) {
		fd_close(&fd);
		return;
	}

	struct connection *connection = NEW(struct connection);
	connection->publisher = publisher;
	connection->outer = fd;
	connection->inner = -1;
	list_append(&publisher->waiting, &connection->link);
	buffer_add_number(&body, port->number, 2);
	channel_send(publisher->init,
	             &(struct packet){.type = TO_INIT_CONNECT, .body = buffer_slice(&body)});
}

bool publisher_add(struct publisher *publisher, struct port_pair ports, struct error *error)
{
	int fd = socket_listen_tcp(&(struct endpoint){{ADDRESS_V4, {127, 0, 0, 1}}, ports.host}, error);

	if (fd < 0)
		return error_prefix(error, "cannot publish port %u", ports.host);

	struct port *added = NEW(struct port);
	added->publisher = publisher;
	added->number = ports.inside;
	acceptor_open(&added->acceptor, fd, on_accepted);
	list_append(&publisher->ports, &added->link);
	return true;
}

void publisher_close(struct publisher *publisher)
{
	LIST_EACH (port, struct port, link, &publisher->ports) {
		list_remove(&port->link);
		acceptor_close(&port->acceptor);
		free(port);
	}
	LIST_EACH (connection, struct connection, link, &publisher->waiting)
		connection_free(connection);
	LIST_EACH (connection, struct connection, link, &publisher->joined)
		connection_free(connection);
}
