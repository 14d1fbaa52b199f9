#include "daemon/keeper/workers/publisher.h"

#include "base/os/file.h"

static void send_listener(const struct publisher *publisher, struct channel *worker,
                          const struct listener_spec *listener)
{
	SCOPED(buffer_release) struct buffer body = buffer_growing(CHANNEL_BODY_MAX);

	buffer_add_counted(&body, slice_of(listener->address), 2);
	for (enum transport transport = 0; transport < TRANSPORT_COUNT; transport++) {
		int fd = ports_socket(publisher->ports, listener, transport);
		if (fd >= 0 && listener->kind != LISTENER_METRICS)
			channel_send(worker,
			             &(struct packet){TO_WORKER_LISTENER, buffer_slice(&body), {fd}, 1});
	}
}

bool publisher_prepare(struct publisher *publisher, struct error *error)
{
	if (publisher->snapshot_fd < 0)
		publisher->snapshot_fd = snapshot_export(publisher->runtime->snapshot, error);
	return publisher->snapshot_fd >= 0;
}

void publisher_send_all(const struct publisher *publisher, struct channel *worker)
{
	channel_send(worker, &(struct packet){TO_WORKER_SNAPSHOT, {0}, {publisher->snapshot_fd}, 1});
	POLICY_EACH_LISTENER (listener, publisher->runtime->snapshot->policy)
		send_listener(publisher, worker, listener);
	for (size_t i = 0; i < publisher->runtime->tools.count; i++) {
		const struct tool_channel *tool = &publisher->runtime->tools.items[i];
		channel_send(worker, &(struct packet){TO_WORKER_TOOL, slice_of(tool->name), {tool->fd}, 1});
	}
	attachments_send_all(publisher->attachments, worker);
}

void publisher_adopt(struct publisher *publisher, int snapshot_fd)
{
	struct workers *workers = publisher->workers;

	fd_close(&publisher->snapshot_fd);
	publisher->snapshot_fd = snapshot_fd;
	for (size_t i = 0; i < COUNT_OF(workers->processes); i++)
		if (workers->processes[i])
			publisher_send_all(publisher, &workers->processes[i]->channel);
	workers_sync(workers);
	workers_set_count(workers, publisher->runtime->snapshot->policy->workers);
}

/* A change also makes the exported snapshot out of date. */
static void send_change(struct publisher *publisher, uint8_t type, const struct buffer *body)
{
	fd_close(&publisher->snapshot_fd);
	workers_send(publisher->workers, &(struct packet){.type = type, .body = buffer_slice(body)});
}

void publisher_send_secret(struct publisher *publisher, size_t index)
{
	const struct snapshot *snapshot = publisher->runtime->snapshot;
	SCOPED(buffer_release) struct buffer body = {.limit = CHANNEL_BODY_MAX, .sensitive = true};

	buffer_add_number(&body, index, 8);
	snapshot_encode_value(&body, snapshot->policy->sources[index], &snapshot->values[index], 2);
	send_change(publisher, TO_WORKER_SECRET, &body);
}

void publisher_add_sandbox(struct publisher *publisher, const struct dynamic_sandbox *dynamic)
{
	struct workers *workers = publisher->workers;
	SCOPED(buffer_release) struct buffer body = {.limit = CHANNEL_BODY_MAX, .sensitive = true};

	snapshot_encode_dynamic_sandbox(&body, publisher->runtime->snapshot, dynamic);
	send_change(publisher, TO_WORKER_ADD_SANDBOX, &body);
	for (size_t i = 0; i < COUNT_OF(workers->processes); i++)
		for (size_t j = 0; workers->processes[i] && j < dynamic->spec.listen.count; j++)
			send_listener(publisher, &workers->processes[i]->channel, &dynamic->listeners[j]);
	workers_sync(workers);
}

void publisher_remove_sandbox(struct publisher *publisher, const struct dynamic_sandbox *dynamic)
{
	SCOPED(buffer_release) struct buffer body = buffer_growing(CHANNEL_BODY_MAX);

	buffer_add_counted(&body, dynamic->spec.name, 1);
	send_change(publisher, TO_WORKER_REMOVE_SANDBOX, &body);
	workers_sync(publisher->workers);
}
