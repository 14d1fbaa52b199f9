#include "daemon/keeper/owner_link.h"

#include "base/memory.h"
#include "daemon/audit/write/subject.h"

#include <limits.h>

/* A suspended owner reads nothing, and a full queue would end the daemon. So messages are dropped.
 */
static void on_pending(struct pending_observer *observer, struct slice host)
{
	struct channel *channel = &CONTAINER_OF(observer, struct owner_link, observer)->channel;

	if (channel->queue.count == 0)
		channel_send(channel, &(struct packet){.type = TO_OWNER_PENDING, .body = host});
}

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

	if (link->runtime->run)
		return false;
	link->runtime->run = slice_duplicate(reader_counted(body, 1));
	link->runtime->project = slice_duplicate(reader_counted(body, 2));

	const struct attachment_terms terms = {
		.sandbox = link->runtime->snapshot->policy->private_sandbox->name,
		.run = link->runtime->run,
		.sockets = fds,
		.pidfd = -1,
		.netns = netns,
	};
	struct error error;

	if (!attachments_add(link->attachments, &terms, link->runtime->user, &error)) {
		notice("%s", error.text);
		return false;
	}
	link->observer.added = on_pending;
	link->pending->observer = &link->observer;
	link->attached.done = on_attached;
	refresher_await(link->refresher, &link->attached);
	return true;
}

static bool on_tool(struct channel *channel, struct reader *body, int *fds)
{
	struct owner_link *link = CONTAINER_OF(channel, struct owner_link, channel);

	workers_send(link->attachments->workers,
	             &(struct packet){TO_WORKER_TOOL, body->rest, {fds[0]}, 1});
	return tool_channels_add(&link->runtime->tools, body->rest, &fds[0]);
}

static bool on_end(struct channel *channel, struct reader *body, int *fds)
{
	const struct owner_link *link = CONTAINER_OF(channel, struct owner_link, channel);
	const struct policy *policy = link->runtime->snapshot->policy;
	struct audit_call record = {
		.reason = REASON_NONE,
		.sandbox = slice_of(policy->private_sandbox->name),
		.method = SLICE("run_end"),
	};

	(void)fds;
	record.run = reader_counted(body, 1);
	record.detail = reader_counted(body, 2);
	if (!reader_finished(body))
		return false;
	audit_set_subject(&record, policy->private_sandbox);
	audit_signer_record_act(link->attachments->audit_signer, policy, record);
	return true;
}

void owner_link_open(struct owner_link *link, int fd, const struct snapshot *gathered)
{
	static const struct channel_route routes[] = {
		{FROM_OWNER_ATTACH, 8 + 1 + UINT8_MAX + 2 + PATH_MAX, NETNS_SOCKET_COUNT, on_attach},
		{FROM_OWNER_TOOL, TOOL_NAME_MAX, 1, on_tool},
		{FROM_OWNER_END, CHANNEL_BODY_MAX, 0, on_end},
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
