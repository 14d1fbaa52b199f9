#include "daemon/helpers/netns_binder.h"

#include "daemon/ipc/confine.h"
#include "daemon/sandbox/netns/netns_bind.h"

#include <stdlib.h>

enum {
	TO_NETNS_BINDER_BIND = 1, /* the namespace */
	FROM_NETNS_BINDER_BOUND,  /* a warning, or nothing; the sockets in the order of `enum
	                             netns_socket` */
	FROM_NETNS_BINDER_FAILED, /* why */
};

static bool obey(struct packet *order)
{
	SCOPED(netns_sockets_release) struct netns_sockets netns_sockets = {0};
	struct packet answer = {.type = FROM_NETNS_BINDER_FAILED};
	struct error error;

	if (netns_bind(order->fds[0], &netns_sockets, &error)) {
		answer.type = FROM_NETNS_BINDER_BOUND;
		answer.body = slice_of(netns_sockets.warning.text);
		answer.fd_count = NETNS_SOCKET_COUNT;
		memcpy(answer.fds, netns_sockets.sockets, sizeof netns_sockets.sockets);
	} else {
		answer.body = slice_of(error.text);
	}
	packet_close_fds(order);
	return packet_send(CHILD_CHANNEL_FD, &answer);
}

int netns_binder_main(void)
{
	char storage[CHANNEL_BODY_MAX];
	struct packet order;

	child_settle("keymoat-planter");
	while (packet_receive(CHILD_CHANNEL_FD, &storage, &order))
		if (order.type != TO_NETNS_BINDER_BIND || order.fd_count != 1 || !obey(&order))
			return EXIT_FAILURE;
	return EXIT_SUCCESS;
}

static void conclude(struct channel *channel, const int *sockets, struct slice remark)
{
	struct netns_binder *netns_binder = CONTAINER_OF(channel, struct netns_binder, child.channel);

	netns_binder_release(netns_binder);
	netns_binder->done(netns_binder, sockets, remark);
}

static bool on_bound(struct channel *channel, struct reader *body, int *fds)
{
	conclude(channel, fds, body->rest);
	return true;
}

static bool on_failed(struct channel *channel, struct reader *body, int *fds)
{
	(void)fds;
	conclude(channel, NULL, body->rest);
	return true;
}

static void on_ended(struct channel *channel, bool broken)
{
	(void)broken;
	conclude(channel, NULL, SLICE("the process that plants the sockets gave no answer"));
}

bool netns_binder_start(struct netns_binder *netns_binder, int netns, struct error *error)
{
	static const struct channel_route routes[] = {
		{FROM_NETNS_BINDER_BOUND, sizeof error->text, NETNS_SOCKET_COUNT, on_bound},
		{FROM_NETNS_BINDER_FAILED, sizeof error->text, 0, on_failed},
	};
	static const struct channel_owner owner = {routes, COUNT_OF(routes), on_ended};

	if (!child_ensure(&netns_binder->child, ROLE_NETNS_BINDER, &owner, error))
		return false;
	channel_send(&netns_binder->child.channel,
	             &(struct packet){.type = TO_NETNS_BINDER_BIND, .fds = {netns}, .fd_count = 1});
	return true;
}

void netns_binder_release(struct netns_binder *netns_binder)
{
	child_kill(&netns_binder->child);
}
