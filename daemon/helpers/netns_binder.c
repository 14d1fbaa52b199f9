#include "daemon/helpers/netns_binder.h"

#include "daemon/ipc/confine.h"
#include "daemon/sandbox/netns/netns_bind.h"

#include <stdlib.h>

enum {
	TO_NETNS_BINDER_BIND = 1, /* the namespace */
	FROM_NETNS_BINDER_BOUND,  /* a warning or nothing; the sockets of `enum netns_socket` */
	FROM_NETNS_BINDER_FAILED, /* why */
};

static bool handle_request(struct packet *request)
{
	SCOPED(netns_sockets_release) struct netns_sockets bound = {0};
	struct packet answer = {.type = FROM_NETNS_BINDER_FAILED};
	struct error error;

	if (netns_bind(request->fds[0], &bound, &error)) {
		answer.type = FROM_NETNS_BINDER_BOUND;
		answer.body = slice_of(bound.warning.text);
		answer.fd_count = NETNS_SOCKET_COUNT;
		memcpy(answer.fds, bound.sockets, sizeof bound.sockets);
	} else {
		answer.body = slice_of(error.text);
	}
	packet_close_fds(request);
	return packet_send(CHILD_CHANNEL_FD, &answer);
}

int netns_binder_main(void)
{
	char storage[CHANNEL_BODY_MAX];
	struct packet request;

	child_settle("keymoat-planter");
	while (packet_receive(CHILD_CHANNEL_FD, &storage, &request))
		if (request.type != TO_NETNS_BINDER_BIND || request.fd_count != 1 ||
		    !handle_request(&request))
			return EXIT_FAILURE;
	return EXIT_SUCCESS;
}

static void finish(struct channel *channel, const int *sockets, struct slice message)
{
	struct netns_binder *binder = CONTAINER_OF(channel, struct netns_binder, child.channel);

	child_kill(&binder->child);
	binder->done(binder, sockets, message);
}

static bool on_bound(struct channel *channel, struct reader *body, int *fds)
{
	finish(channel, fds, body->rest);
	return true;
}

static bool on_failed(struct channel *channel, struct reader *body, int *fds)
{
	(void)fds;
	finish(channel, NULL, body->rest);
	return true;
}

static void on_ended(struct channel *channel, bool broken)
{
	(void)broken;
	finish(channel, NULL, SLICE("the process that binds the sockets gave no answer"));
}

bool netns_binder_start(struct netns_binder *binder, int netns, struct error *error)
{
	static const struct channel_route routes[] = {
		{FROM_NETNS_BINDER_BOUND, sizeof error->text, NETNS_SOCKET_COUNT, on_bound},
		{FROM_NETNS_BINDER_FAILED, sizeof error->text, 0, on_failed},
	};
	static const struct channel_owner owner = {routes, COUNT_OF(routes), on_ended};

	if (!child_ensure(&binder->child, ROLE_NETNS_BINDER, &owner, error))
		return false;
	channel_send(&binder->child.channel,
	             &(struct packet){.type = TO_NETNS_BINDER_BIND, .fds = {netns}, .fd_count = 1});
	return true;
}
