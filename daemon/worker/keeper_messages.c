#include "daemon/worker/keeper_messages.h"

#include "base/os/file.h"
#include "daemon/ipc/messages.h"
#include "daemon/worker/core/audit_queue.h"
#include "daemon/worker/core/leaves.h"
#include "daemon/worker/core/tls.h"
#include "daemon/worker/dial/resolver.h"
#include "daemon/worker/worker_state.h"
#include "policy/sandboxes/dynamic_sandbox.h"

static struct worker *worker_of(struct channel *channel)
{
	return CONTAINER_OF(channel, struct worker, keeper);
}

static bool on_start(struct channel *channel, struct reader *body, int *fds)
{
	struct worker *worker = worker_of(channel);
	uint64_t number = reader_number(body, 8);
	struct audit_position start = position_decode(body);
	struct slice ticket_keys = reader_bytes(body, TICKET_KEYS_SIZE);
	struct slice leaf_key = reader_counted(body, 2);

	if (!reader_finished(body) || worker->tenants.audit_queue || number >= POLICY_WORKERS_MAX)
		return false;
	worker->tenants.budgets = budgets_map(fds[1]);
	struct counters *all_counters = counters_map(fds[2]);
	worker->clients.balance = (struct balance){all_counters, (unsigned)number};
	if (!worker->tenants.budgets || !all_counters)
		return false;
	worker->tenants.audit_queue = audit_queue_new(
		fd_steal(&fds[0]), &start, channel,
		budgets_at(worker->tenants.budgets, BUDGET_OF_UNIDENTIFIED), &all_counters[number]);
	return tls_set_keys(worker->tls, leaf_key, ticket_keys);
}

/* Judges every client again, and then frees the listeners that have gone. */
static void review_clients(struct worker *worker)
{
	LIST_EACH (client, struct client, link, &worker->clients.all)
		client_review(client);
	listeners_sweep(&worker->listeners);
}

/* Takes over a new snapshot, and ends whatever its policy no longer allows. */
static void adopt(struct worker *worker, struct snapshot *snapshot)
{
	SCOPED(snapshot_release) struct snapshot *old = worker->tenants.snapshot;

	worker->tenants.snapshot = snapshot;
	snapshot->policy->grants = &worker->grant_use.table.by_sandbox;
	tls_set_roots(worker->tls, snapshot->roots);
	resolver_configure(worker->resolver, snapshot->resolvers.data, snapshot->hosts);
	scanners_forget(&worker->scanners);
	signing_keys_forget(&worker->signing_keys);
	tenants_update(&worker->tenants);
	listeners_update(&worker->listeners);
	review_clients(worker);
	tenants_sweep(&worker->tenants);
}

static bool on_snapshot(struct channel *channel, struct reader *body, int *fds)
{
	struct worker *worker = worker_of(channel);
	struct error error;

	(void)body;
	if (!worker->tenants.audit_queue)
		return false;
	struct snapshot *snapshot = snapshot_import(fds[0], &error);
	if (snapshot)
		adopt(worker, snapshot);
	else
		notice("%s", error.text);
	return snapshot != NULL;
}

static bool on_listener(struct channel *channel, struct reader *body, int *fds)
{
	struct slice address = reader_counted(body, 2);

	return reader_finished(body) &&
	       listeners_start(&worker_of(channel)->listeners, address, &fds[0]);
}

static bool on_attach(struct channel *channel, struct reader *body, int *fds)
{
	struct worker *worker = worker_of(channel);
	struct slice id = reader_counted(body, 1);
	struct slice sandbox = reader_counted(body, 1);
	struct slice run = reader_counted(body, 1);

	if (!reader_finished(body) || !worker->tenants.snapshot)
		return false;
	listeners_attach(&worker->listeners, id, sandbox, run, fds);
	return true;
}

/* The keeper sends each tool again at a reload. */
static bool on_tool(struct channel *channel, struct reader *body, int *fds)
{
	struct tool_channels *tools = &worker_of(channel)->connector.tools;

	return tool_channels_find(tools, body->rest) >= 0 ||
	       tool_channels_add(tools, body->rest, &fds[0]);
}

static bool on_detach(struct channel *channel, struct reader *body, int *fds)
{
	struct slice id = reader_counted(body, 1);

	(void)fds;
	listeners_detach(&worker_of(channel)->listeners, id);
	review_clients(worker_of(channel));
	return reader_finished(body);
}

static bool has_source(const struct dynamic_sandbox *dynamic, const struct address *address)
{
	for (size_t i = 0; i < dynamic->spec.sources.count; i++)
		if (network_contains(&dynamic->sources[i], address))
			return true;
	return false;
}

static bool on_add_sandbox(struct channel *channel, struct reader *body, int *fds)
{
	struct worker *worker = worker_of(channel);
	const struct dynamic_sandbox *dynamic =
		worker->tenants.snapshot ? snapshot_decode_dynamic_sandbox(worker->tenants.snapshot, body)
								 : NULL;

	(void)fds;
	if (!dynamic || !reader_finished(body))
		return false;
	tenant_bind(&worker->tenants, &dynamic->sandbox);
	for (size_t i = 0; i < dynamic->spec.listen.count; i++)
		listeners_bind(&worker->listeners, &dynamic->listeners[i]);
	if (dynamic->spec.sources.count)
		LIST_EACH (client, struct client, link, &worker->clients.all)
			if (has_source(dynamic, &client->source))
				client_review(client);
	return true;
}

/* Also closes its connections and listeners. Its children and attachments must be gone already. */
static bool on_remove_sandbox(struct channel *channel, struct reader *body, int *fds)
{
	struct worker *worker = worker_of(channel);
	struct tenant *tenant = tenant_find(&worker->tenants, reader_counted(body, 1));
	struct dynamic_sandbox *dynamic = tenant ? tenant->sandbox->dynamic : NULL;

	(void)fds;
	if (!dynamic || dynamic->child_count || !reader_finished(body))
		return false;
	pool_renew(&tenant->pool);
	LIST_EACH (client, struct client, link, &worker->clients.all)
		if (client->tenant == tenant || client->listener->owner == tenant->sandbox)
			client_close(client);
	for (size_t i = 0; i < dynamic->spec.listen.count; i++)
		listeners_remove(&worker->listeners, &dynamic->listeners[i]);
	/* A keeper that is stopping drops its attachments without sending TO_WORKER_DETACH. */
	if (worker->clients.phase != CLIENTS_SERVING)
		listeners_disown(&worker->listeners, tenant->sandbox);
	leaves_forget(worker->leaves, dynamic->spec.name);
	tenant_remove(&worker->tenants, tenant);
	snapshot_remove(worker->tenants.snapshot, dynamic);
	return true;
}

static bool on_grant(struct channel *channel, struct reader *body, int *fds)
{
	(void)fds;
	return grant_use_on_grant(&worker_of(channel)->grant_use, worker_of(channel)->tenants.budgets,
	                          body);
}

static bool on_revocation(struct channel *channel, struct reader *body, int *fds)
{
	(void)fds;
	return grant_use_on_revocation(&worker_of(channel)->grant_use, body);
}

static bool on_reply(struct channel *channel, struct reader *body, int *fds)
{
	(void)fds;
	return approval_requests_on_reply(&worker_of(channel)->approval_requests, body);
}

static bool on_sync(struct channel *channel, struct reader *body, int *fds)
{
	(void)fds;
	channel_send(channel, &(struct packet){.type = FROM_WORKER_SYNCED, .body = body->rest});
	return true;
}

static bool on_secret(struct channel *channel, struct reader *body, int *fds)
{
	struct snapshot *snapshot = worker_of(channel)->tenants.snapshot;
	uint64_t index = reader_number(body, 8);
	struct slice value = reader_counted(body, 2);

	(void)fds;
	if (!reader_finished(body) || !snapshot || index >= snapshot->policy->source_count)
		return false;
	snapshot_set_value(snapshot, (size_t)index, value);
	scanners_forget(&worker_of(channel)->scanners);
	signing_keys_forget(&worker_of(channel)->signing_keys);
	return true;
}

static bool on_leaf(struct channel *channel, struct reader *body, int *fds)
{
	(void)fds;
	return leaves_receive(worker_of(channel)->leaves, body);
}

static bool on_forget_leaves(struct channel *channel, struct reader *body, int *fds)
{
	(void)body;
	(void)fds;
	leaves_forget_all(worker_of(channel)->leaves);
	return true;
}

static bool on_signing_key(struct channel *channel, struct reader *body, int *fds)
{
	(void)fds;
	return signing_keys_receive(&worker_of(channel)->signing_keys, body);
}

static bool on_audit_file(struct channel *channel, struct reader *body, int *fds)
{
	struct audit_queue *audit_queue = worker_of(channel)->tenants.audit_queue;
	struct audit_position start = position_decode(body);

	return reader_finished(body) && audit_queue &&
	       audit_queue_continue(audit_queue, &fds[0], &start);
}

static bool on_audit_terms(struct channel *channel, struct reader *body, int *fds)
{
	struct audit_queue *audit_queue = worker_of(channel)->tenants.audit_queue;
	uint64_t file_size = reader_number(body, 8);
	bool full = reader_number(body, 1);

	(void)fds;
	if (!reader_finished(body) || !audit_queue)
		return false;
	audit_queue_set_terms(audit_queue, file_size, full);
	return true;
}

static bool on_retire(struct channel *channel, struct reader *body, int *fds)
{
	(void)body;
	(void)fds;
	listeners_stop(&worker_of(channel)->listeners);
	clients_wind_down(&worker_of(channel)->clients, CLIENTS_RETIRING);
	return true;
}

static bool on_drain(struct channel *channel, struct reader *body, int *fds)
{
	(void)body;
	(void)fds;
	listeners_stop(&worker_of(channel)->listeners);
	clients_wind_down(&worker_of(channel)->clients, CLIENTS_DRAINING);
	return true;
}

static bool on_stop(struct channel *channel, struct reader *body, int *fds)
{
	(void)channel;
	(void)body;
	(void)fds;
	loop_stop();
	return true;
}

/* Only the keeper can tighten the policy or seal the log, so a worker must stop without it. */
static void on_ended(struct channel *channel, bool broken)
{
	if (broken)
		notice("a worker could not follow the keeper's message");
	worker_of(channel)->failed = true;
	loop_stop();
}

static const struct channel_route routes[] = {
	{TO_WORKER_START, CHANNEL_BODY_MAX, 3, on_start},
	{TO_WORKER_SNAPSHOT, 0, 1, on_snapshot},
	{TO_WORKER_LISTENER, CHANNEL_BODY_MAX, 1, on_listener},
	{TO_WORKER_ATTACH, CHANNEL_BODY_MAX, NETNS_SOCKET_COUNT, on_attach},
	{TO_WORKER_DETACH, CHANNEL_BODY_MAX, 0, on_detach},
	{TO_WORKER_TOOL, TOOL_NAME_MAX, 1, on_tool},
	{TO_WORKER_ADD_SANDBOX, CHANNEL_BODY_MAX, 0, on_add_sandbox},
	{TO_WORKER_REMOVE_SANDBOX, CHANNEL_BODY_MAX, 0, on_remove_sandbox},
	{TO_WORKER_GRANT, CHANNEL_BODY_MAX, 0, on_grant},
	{TO_WORKER_REVOKE, SHORT_ID_SIZE, 0, on_revocation},
	{TO_WORKER_REPLY, CHANNEL_BODY_MAX, 0, on_reply},
	{TO_WORKER_SYNC, 8, 0, on_sync},
	{TO_WORKER_SECRET, CHANNEL_BODY_MAX, 0, on_secret},
	{TO_WORKER_LEAF, CHANNEL_BODY_MAX, 0, on_leaf},
	{TO_WORKER_FORGET_LEAVES, 0, 0, on_forget_leaves},
	{TO_WORKER_SIGNING_KEY, CHANNEL_BODY_MAX, 0, on_signing_key},
	{TO_WORKER_AUDIT_FILE, POSITION_SIZE, 1, on_audit_file},
	{TO_WORKER_AUDIT_TERMS, AUDIT_TERMS_SIZE, 0, on_audit_terms},
	{TO_WORKER_RETIRE, 0, 0, on_retire},
	{TO_WORKER_DRAIN, 0, 0, on_drain},
	{TO_WORKER_STOP, 0, 0, on_stop},
};

const struct channel_owner keeper_messages = {routes, COUNT_OF(routes), on_ended};
