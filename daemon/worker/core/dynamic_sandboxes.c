#include "daemon/worker/core/dynamic_sandboxes.h"

#include "daemon/worker/accept/client.h"
#include "daemon/worker/core/leaves.h"
#include "policy/sandboxes/dynamic_sandbox.h"

static bool has_source(const struct made *made, const struct address *address)
{
	for (size_t i = 0; i < made->charter.sources.count; i++)
		if (network_contains(&made->sources[i], address))
			return true;
	return false;
}

bool worker_add_sandbox(struct worker *worker, struct reader *body)
{
	const struct made *made =
		worker->snapshot ? snapshot_decode_made(worker->snapshot, body) : NULL;

	if (!made || !reader_finished(body))
		return false;
	tenant_bind(worker, &made->sandbox);
	for (size_t i = 0; i < made->charter.listen.count; i++)
		listener_bind(worker, &made->listeners[i]);
	if (made->charter.sources.count)
		LIST_EACH (client, struct client, link, &worker->clients)
			if (has_source(made, &client->source))
				client_review(client);
	return true;
}

bool worker_remove_sandbox(struct worker *worker, struct reader *body)
{
	struct tenant *tenant = tenant_find(worker, reader_counted(body, 1));
	struct made *made = tenant ? tenant->sandbox->made : NULL;

	if (!made || made->child_count || !reader_finished(body))
		return false;
	pool_renew(&tenant->pool);
	LIST_EACH (client, struct client, link, &worker->clients)
		if (client->tenant == tenant || client->listener->owner == tenant->sandbox)
			client_close(client);
	for (size_t i = 0; i < made->charter.listen.count; i++)
		listener_remove(worker, &made->listeners[i]);
	/* A keeper that is stopping lets go of its attachments without a word. */
	if (worker->phase != WORKER_SERVING)
		listeners_disown(worker, tenant->sandbox);
	leaves_forget(worker->leaves, made->charter.name);
	tenant_remove(worker, tenant);
	snapshot_remove(worker->snapshot, made);
	return true;
}
