#include "daemon/helpers/netns_binder.h"

#include "daemon/ipc/confine.h"
#include "daemon/sandbox/netns/netns_bind.h"

#include <stdlib.h>

enum {
	TO_PLANTER_PLANT = 1, /* the namespace */
	FROM_PLANTER_PLANTED, /* a warning, or nothing; the sockets in the order of `enum planted` */
	FROM_PLANTER_FAILED,  /* why */
};

static bool obey(struct packet *order)
{
	SCOPED(planting_release) struct planting planting = {0};
	struct packet answer = {.type = FROM_PLANTER_FAILED};
	struct error error;

	if (plant(order->fds[0], &planting, &error)) {
		answer.type = FROM_PLANTER_PLANTED;
		answer.body = slice_of(planting.warning.text);
		answer.fd_count = PLANTED_COUNT;
		memcpy(answer.fds, planting.sockets, sizeof planting.sockets);
	} else {
		answer.body = slice_of(error.text);
	}
	packet_close_fds(order);
	return packet_send(CHILD_CHANNEL_FD, &answer);
}

int planter_main(void)
{
	char storage[CHANNEL_BODY_MAX];
	struct packet order;

	child_settle("keymoat-planter");
	while (packet_receive(CHILD_CHANNEL_FD, &storage, &order))
		if (order.type != TO_PLANTER_PLANT || order.fd_count != 1 || !obey(&order))
			return EXIT_FAILURE;
	return EXIT_SUCCESS;
}

static void conclude(struct channel *channel, const int *sockets, struct slice remark)
{
	struct planter *planter = CONTAINER_OF(channel, struct planter, child.channel);

	planter_release(planter);
	planter->done(planter, sockets, remark);
}

static bool on_planted(struct channel *channel, struct reader *body, int *fds)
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

bool planter_start(struct planter *planter, int netns, struct error *error)
{
	static const struct channel_route routes[] = {
		{FROM_PLANTER_PLANTED, sizeof error->text, PLANTED_COUNT, on_planted},
		{FROM_PLANTER_FAILED, sizeof error->text, 0, on_failed},
	};
	static const struct channel_owner owner = {routes, COUNT_OF(routes), on_ended};

	if (!child_ensure(&planter->child, ROLE_PLANTER, &owner, error))
		return false;
	channel_send(&planter->child.channel,
	             &(struct packet){.type = TO_PLANTER_PLANT, .fds = {netns}, .fd_count = 1});
	return true;
}

void planter_release(struct planter *planter)
{
	child_kill(&planter->child);
}
