#include "daemon/keeper/owner_link.h"

#include "base/memory.h"

static void on_attached(struct sync_waiter *waiter)
{
	struct owner_link *link = CONTAINER_OF(waiter, struct owner_link, attached);

	if (link->runtime->phase != KEEPER_STOPPING)
		channel_send(&link->channel, &(struct packet){.type = TO_OWNER_ATTACHED});
}

static bool on_attach(struct channel *channel, struct reader *body, int *fds)
{
	struct owner_link *link = CONTAINER_OF(channel, struct owner_link, channel);
	uint64_t netns = reader_number(body, 8);
	SCOPED(memory_release) char *run = slice_duplicate(reader_counted(body, 1));
	const struct attachment_terms terms = {
		.sandbox = link->runtime->snapshot->policy->private_sandbox->name,
		.run = run,
		.sockets = fds,
		.pidfd = -1,
		.netns = netns,
	};
	struct error error;

	if (!attachments_add(link->attachments, &terms, link->runtime->user, &error)) {
		notice("%s", error.text);
		return false;
	}
	link->attached.done = on_attached;
	refresher_await(link->refresher, &link->attached);
	return true;
}

void owner_link_open(struct owner_link *link, int fd, const struct snapshot *gathered)
{
	static const struct channel_route routes[] = {
		{FROM_OWNER_ATTACH, 8 + 1 + UINT8_MAX, NETNS_SOCKET_COUNT, on_attach},
	};
	const struct sandbox *sandbox = gathered->policy->private_sandbox;

	link->handlers = (struct channel_owner){routes, COUNT_OF(routes), link->handlers.ended};
	channel_open(&link->channel, fd, &link->handlers);
	for (size_t i = 0; i < sandbox->secret_count; i++)
		channel_send(&link->channel,
		             &(struct packet){
						 .type = TO_OWNER_PLACEHOLDER,
						 .body = gathered->sandbox_credentials[sandbox->index].placeholders[i]});
	channel_send(&link->channel, &(struct packet){.type = TO_OWNER_STARTED});
}

void owner_link_close(struct owner_link *link)
{
	list_remove(&link->attached.link);
	if (link->channel.owner)
		channel_close(&link->channel);
}
