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
	uint16_t number;
};

struct bridge {
	struct link link;
	struct publisher *publisher;
	int outer, inner;
	struct pump inward, outward;
	unsigned ways_open;
};

static void bridge_free(struct bridge *bridge)
{
	list_remove(&bridge->link);
	pump_stop(&bridge->inward);
	pump_stop(&bridge->outward);
	fd_close(&bridge->outer);
	fd_close(&bridge->inner);
	free(bridge);
}

static void end_way(struct bridge *bridge, const struct pump *pump, bool failed)
{
	struct publisher *publisher = bridge->publisher;

	shutdown(pump->to, SHUT_WR);
	/* A server that stops reading may still have an answer on its way. */
	if (--bridge->ways_open && !(failed && pump == &bridge->outward))
		return;
	bridge_free(bridge);
	if (publisher->joined.count == 0)
		publisher->idle(publisher);
}

static void on_inward_end(struct pump *pump, bool failed)
{
	end_way(CONTAINER_OF(pump, struct bridge, inward), pump, failed);
}

static void on_outward_end(struct pump *pump, bool failed)
{
	end_way(CONTAINER_OF(pump, struct bridge, outward), pump, failed);
}

void publisher_join(struct publisher *publisher, int inner)
{
	struct bridge *bridge = LIST_ITEM(publisher->waiting.first, struct bridge, link);

	if (!bridge) {
		fd_close(&inner);
		return;
	}
	if (inner < 0) {
		bridge_free(bridge);
		return;
	}
	list_append(&publisher->joined, &bridge->link);
	bridge->inner = inner;
	bridge->inward = (struct pump){.from = bridge->outer, .to = inner, .ended = on_inward_end};
	bridge->outward = (struct pump){.from = inner, .to = bridge->outer, .ended = on_outward_end};
	bridge->ways_open = 2;
	pump_start(&bridge->inward);
	pump_start(&bridge->outward);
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

	struct bridge *bridge = NEW(struct bridge);
	bridge->publisher = publisher;
	bridge->outer = fd;
	bridge->inner = -1;
	list_append(&publisher->waiting, &bridge->link);
	buffer_add_number(&body, port->number, 2);
	channel_send(publisher->init,
	             &(struct packet){.type = TO_INIT_CONNECT, .body = buffer_slice(&body)});
}

bool publisher_add(struct publisher *publisher, uint16_t port, struct error *error)
{
	int fd = socket_listen_tcp(&(struct endpoint){{ADDRESS_V4, {127, 0, 0, 1}}, port}, error);

	if (fd < 0)
		return error_prefix(error, "cannot publish port %u", port);

	struct port *added = NEW(struct port);
	added->publisher = publisher;
	added->number = port;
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
	LIST_EACH (bridge, struct bridge, link, &publisher->waiting)
		bridge_free(bridge);
	LIST_EACH (bridge, struct bridge, link, &publisher->joined)
		bridge_free(bridge);
}
