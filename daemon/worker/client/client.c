#include "daemon/worker/client/client.h"

#include "base/memory.h"
#include "base/os/clock.h"
#include "broker/swap/basic.h"
#include "daemon/worker/core/quota.h"

#include <stdlib.h>

enum {
	STEPS_AT_ONCE = 16,
	/* Above this the oldest is closed, so that silent connections cannot lock out real clients. */
	UNIDENTIFIED_MAX = 4096,
};
#define LINGER (2 * SECOND)

static void advance(struct task *task)
{
	struct client *client = CONTAINER_OF(task, struct client, task);

	for (int steps = 0; client->stage && client->stage->kind->advance(client); steps++) {
		if (steps == STEPS_AT_ONCE && client->stage) {
			task_schedule(task);
			return;
		}
	}
	stream_rest(&client->stream);
}

static void expire(struct timer *timer)
{
	struct client *client = CONTAINER_OF(timer, struct client, timer);

	if (client->stage->kind->expire)
		client->stage->kind->expire(client);
	else
		client_close(client);
}

static void dispose(struct task *task)
{
	struct client *client = CONTAINER_OF(task, struct client, disposal);

	free(client->tunnel);
	free(client);
}

static void dispose_stage(struct task *task)
{
	free(CONTAINER_OF(task, struct stage, disposal));
}

static void leave_stage(struct client *client)
{
	if (!client->stage)
		return;
	if (client->stage->kind->leave)
		client->stage->kind->leave(client);
	task_schedule(&STEAL(client->stage)->disposal);
}

void client_enter(struct client *client, struct stage *stage, const struct stage_kind *kind)
{
	leave_stage(client);
	*stage = (struct stage){.kind = kind, .disposal = {.run = dispose_stage, .phase = PHASE_FREE}};
	client->stage = stage;
	timer_set(&client->timer, client_timeouts(client)->head);
	task_schedule(&client->task);
}

static struct tenant *tenant_by_address(const struct client *client)
{
	return listener_tenant(client->listener, client->services->tenants, &client->source);
}

static void release_count(struct client *client)
{
	if (client->counted)
		quota_close_connection(client->tenant, client->clients->balance.worker);
	client->counted = false;
}

static void set_tenant(struct client *client, struct tenant *tenant)
{
	struct clients *clients = client->clients;

	if (tenant != client->tenant)
		release_count(client);
	client->tenant = tenant;
	client->task.gate = tenant ? &tenant->share.gate : NULL;
	if (tenant) {
		client->generation = tenant->sandbox->generation;
		client->counted = client->counted || quota_open_connection(tenant, clients->balance.worker);
	}
	if (client->counted)
		list_remove(&client->unidentified_link);
	else if (!client->unidentified_link.list)
		list_append(&clients->unidentified, &client->unidentified_link);
}

bool client_identify(struct client *client, const struct slice *credentials,
                     struct failure *failure)
{
	struct tenant *by_address = tenant_by_address(client);
	struct tenant *named =
		credentials ? tenant_of_credentials(client->services->tenants, *credentials) : NULL;

	client->by_token = credentials && named && (!by_address || by_address == named);
	set_tenant(client, by_address ? by_address : named);
	if (!client->tenant || (credentials && !client->by_token))
		return failure_set(failure, REASON_UNKNOWN_SANDBOX, NULL);
	return client->counted ||
	       failure_set(failure, REASON_OVER_BUDGET, "it has as many connections as it may");
}

bool client_identify_by(struct client *client, const struct message *request,
                        struct failure *failure)
{
	char storage[256];
	struct buffer decoded = buffer_fixed(storage, sizeof storage);

	if (!request->has_proxy_credentials)
		return client_identify(client, NULL, failure);
	struct slice pair =
		basic_decode(request->proxy_credentials, &decoded) ? buffer_slice(&decoded) : SLICE("");
	return client_identify(client, &pair, failure);
}

struct client *client_new(struct clients *clients, const struct listener *listener, int fd,
                          const struct address *source)
{
	struct client *client = NEW(struct client);
	struct buffer text = buffer_fixed(client->source_text, sizeof client->source_text - 1);

	if (clients->unidentified.count >= UNIDENTIFIED_MAX)
		client_close(LIST_ITEM(clients->unidentified.first, struct client, unidentified_link));
	client->clients = clients;
	client->services = &clients->services;
	client->listener = listener;
	client->came_as = listener->kind;
	client->task.run = advance;
	client->disposal = (struct task){.run = dispose, .phase = PHASE_FREE};
	client->source = address_unmap(source);
	if (source->family != ADDRESS_NONE)
		address_format(&text, &client->source);
	timer_init(&client->timer, expire);
	stream_open(&client->stream, fd, &client->task);
	list_append(&clients->all, &client->link);
	set_tenant(client, tenant_by_address(client));
	return client;
}

static bool has_same_identity(const struct client *client)
{
	const struct tenant *tenant = client->tenant;

	if (client->listener->gone || client->listener->kind != client->came_as ||
	    (tenant && !tenant->sandbox))
		return false;
	if (!tenant)
		return true;
	const struct tenant *by_address = tenant_by_address(client);
	if (client->by_token)
		return tenant->sandbox->generation == client->generation &&
		       (!by_address || by_address == tenant);
	return by_address == tenant;
}

static bool is_tunnel_withdrawn(const struct client *client)
{
	return client->tunnel && client->tunnel->listed &&
	       policy_decide_origin(client->tenant->sandbox, &client->tunnel->origin).reason !=
	           REASON_NONE;
}

void client_review(struct client *client)
{
	if (!has_same_identity(client)) {
		client_close(client);
		return;
	}
	if (client->stage->kind->review)
		client->stage->kind->review(client);
	if (client->stage && is_tunnel_withdrawn(client)) {
		client->tunnel->listed = false;
		client_finish(client, CLOSE_MODE_RESET);
	}
}

static bool is_under(const struct client *client, const char *name)
{
	for (const struct tenant *tenant = client->tenant; tenant; tenant = tenant->parent)
		if (strcmp(tenant->name, name) == 0)
			return true;
	return false;
}

void clients_review_grants(struct clients *clients, const char *sandbox)
{
	LIST_EACH (client, struct client, link, &clients->all) {
		if (!is_under(client, sandbox))
			continue;
		/* An inspected tunnel stays open, so that its next request is told why it is refused. */
		if (is_tunnel_withdrawn(client))
			client->tunnel->listed = false;
		if (client->stage->kind->review)
			client->stage->kind->review(client);
	}
}

void clients_announce(const struct clients *clients)
{
	balance_announce(&clients->balance, clients->phase == CLIENTS_SERVING, clients->all.count);
}

static void stop_if_done(const struct clients *clients)
{
	if (clients->phase != CLIENTS_SERVING && clients->all.count == 0)
		loop_stop();
}

void clients_wind_down(struct clients *clients, enum clients_phase phase)
{
	clients->phase = phase;
	clients_announce(clients);
	LIST_EACH (client, struct client, link, &clients->all)
		task_schedule(&client->task);
	stop_if_done(clients);
}

static void close_stream(struct client *client, bool reset)
{
	if (!client->link.list)
		return;
	leave_stage(client);
	release_count(client);
	stream_close(&client->stream, reset);
	timer_release(&client->timer);
	task_cancel(&client->task);
	list_remove(&client->unidentified_link);
	list_remove(&client->link);
	clients_announce(client->clients);
	task_schedule(&client->disposal);
	stop_if_done(client->clients);
}

void client_close(struct client *client)
{
	close_stream(client, false);
}

struct closing {
	struct stage stage;
	enum close_mode close_mode;
	bool lingering;
};

static bool advance_closing(struct client *client)
{
	struct closing *closing = (struct closing *)client->stage;
	struct stream *stream = &client->stream;

	buffer_release(&stream->in);
	if (closing->close_mode == CLOSE_MODE_RESET) {
		if (stream_await_sent(stream))
			close_stream(client, true);
	} else if (stream->finished && (stream->input != STREAM_OPEN || stream->write_failed)) {
		client_close(client);
	} else if (stream->finished && !closing->lingering) {
		closing->lingering = true;
		timer_set(&client->timer, LINGER);
	}
	return stream_fill(stream);
}

static void expire_closing(struct client *client)
{
	close_stream(client, !client->stream.finished);
}

void client_finish(struct client *client, enum close_mode close_mode)
{
	static const struct stage_kind kind = {.advance = advance_closing, .expire = expire_closing};

	if (!client->stage || client->stage->kind == &kind)
		return;
	struct closing *closing = NEW(struct closing);
	closing->close_mode = close_mode;
	client_enter(client, &closing->stage, &kind);
	if (close_mode == CLOSE_MODE_RESET)
		return;
	timer_set(&client->timer, client_timeouts(client)->idle);
	stream_finish(&client->stream, close_mode == CLOSE_MODE_CLEAN);
}

bool client_await_bytes(struct client *client)
{
	struct stream *stream = &client->stream;

	if (stream_fill(stream))
		return true;
	if (stream->input != STREAM_OPEN ||
	    (client->clients->phase == CLIENTS_DRAINING && buffer_length(&stream->in) == 0))
		client_finish(client, CLOSE_MODE_CLEAN);
	return false;
}
