#include "daemon/worker/core/dynamic_sandboxes.h"

#include "daemon/worker/accept/client.h"
#include "daemon/worker/core/leaves.h"
#include "policy/sandboxes/dynamic_sandbox.h"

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
		worker->snapshot ? snapshot_decode_dynamic_sandbox(worker->snapshot, body) : NULL;

	if (!dynamic || !reader_finished(body))
		return false;
	tenant_bind(worker, &dynamic->sandbox);
	for (size_t i = 0; i < dynamic->spec.listen.count; i++)
		listener_bind(worker, &dynamic->listeners[i]);
	if (dynamic->spec.sources.count)
		LIST_EACH (client, struct client, link, &worker->clients)
			if (has_source(dynamic, &client->source))
				client_review(client);
	return true;
}

bool worker_remove_sandbox(struct worker *worker, struct reader *body)
{
	struct tenant *tenant = tenant_find(worker, reader_counted(body, 1));
	struct dynamic_sandbox *dynamic = tenant ? tenant->sandbox->dynamic : NULL;

	if (!dynamic || dynamic->child_count || !reader_finished(body))
		return false;
	pool_renew(&tenant->pool);
	LIST_EACH (client, struct client, link, &worker->clients)
		if (client->tenant == tenant || client->listener->owner == tenant->sandbox)
			client_close(client);
	for (size_t i = 0; i < dynamic->spec.listen.count; i++)
		listener_remove(worker, &dynamic->listeners[i]);
	/* A keeper that is stopping lets go of its attachments without a word. */
	if (worker->phase != WORKER_SERVING)
		listeners_disown(worker, tenant->sandbox);
	leaves_forget(worker->leaves, dynamic->spec.name);
	tenant_remove(worker, tenant);
	snapshot_remove(worker->snapshot, dynamic);
	return true;
}
