#include "daemon/worker/worker_state.h"

#include "daemon/worker/core/leaves.h"
#include "daemon/worker/core/tls.h"
#include "daemon/worker/dial/resolver.h"
#include "policy/sandboxes/dynamic_sandbox.h"

void worker_review(struct worker *worker)
{
	LIST_EACH (client, struct client, link, &worker->clients.all)
		client_review(client);
	listeners_sweep(&worker->listeners);
}

void worker_adopt(struct worker *worker, struct snapshot *snapshot)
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
	worker_review(worker);
	tenants_sweep(&worker->tenants);
}

static bool has_source(const struct dynamic_sandbox *dynamic, const struct address *address)
{
	for (size_t i = 0; i < dynamic->spec.sources.count; i++)
		if (network_contains(&dynamic->sources[i], address))
			return true;
	return false;
}

bool worker_add_sandbox(struct worker *worker, struct reader *body)
{
	const struct dynamic_sandbox *dynamic =
		worker->tenants.snapshot ? snapshot_decode_dynamic_sandbox(worker->tenants.snapshot, body)
								 : NULL;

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

bool worker_remove_sandbox(struct worker *worker, struct reader *body)
{
	struct tenant *tenant = tenant_find(&worker->tenants, reader_counted(body, 1));
	struct dynamic_sandbox *dynamic = tenant ? tenant->sandbox->dynamic : NULL;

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
