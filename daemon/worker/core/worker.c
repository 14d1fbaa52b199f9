#include "daemon/worker/core/worker.h"

#include "base/os/clock.h"
#include "daemon/io/socket.h"
#include "daemon/io/splice.h"
#include "daemon/ipc/confine.h"
#include "daemon/ipc/messages.h"
#include "daemon/worker/accept/client.h"
#include "daemon/worker/accept/listener.h"
#include "daemon/worker/core/keeper_messages.h"
#include "daemon/worker/core/leaves.h"
#include "daemon/worker/core/tls.h"
#include "daemon/worker/dial/resolver.h"

#include <malloc.h>
#include <stdlib.h>

void worker_review(struct worker *worker)
{
	LIST_EACH (client, struct client, link, &worker->clients)
		client_review(client);
	listeners_sweep(worker);
}

void worker_adopt(struct worker *worker, struct snapshot *snapshot)
{
	SCOPED(snapshot_release) struct snapshot *old = worker->snapshot;

	worker->snapshot = snapshot;
	snapshot->policy->grants = &worker->grant_use.table.by_sandbox;
	tls_set_roots(worker->tls, snapshot->roots);
	resolver_configure(worker->resolver, snapshot->resolvers.data, snapshot->hosts);
	scanners_forget(&worker->scanners);
	signing_keys_forget(&worker->signing_keys);
	tenants_update(worker);
	listeners_update(worker);
	worker_review(worker);
	tenants_sweep(worker);
}

void worker_wind_down(struct worker *worker, enum worker_phase phase)
{
	worker->phase = phase;
	listeners_stop(worker);
	LIST_EACH (client, struct client, link, &worker->clients)
		task_schedule(&client->task);
	worker_check_done(worker);
}

void worker_check_done(struct worker *worker)
{
	if (worker->phase != WORKER_SERVING && worker->clients.count == 0)
		loop_stop();
}

/* Whatever reads a file does so here, before the filter forbids it. */
static bool prepare(struct worker *worker, struct error *error)
{
	/* Buffers come and go with every call; giving the heap back each time costs more than they. */
	mallopt(M_TRIM_THRESHOLD, 4 * 1024 * 1024);
	mallopt(M_MMAP_THRESHOLD, 1024 * 1024);

	splice_prepare();
	worker->tls = tls_new(error);
	worker->resolver = worker->tls ? resolver_new(error) : NULL;
	worker->leaves = leaves_new(&worker->keeper);
	return worker->resolver && confine(CONFINE_WORKER, error);
}

static void finish(struct worker *worker)
{
	LIST_EACH (client, struct client, link, &worker->clients)
		client_close(client);
	approval_requests_release(&worker->approval_requests);
	grant_use_release(&worker->grant_use);
	listeners_free(worker);
	tenants_free(worker);
	audit_queue_free(worker->audit_queue);
	channel_flush(&worker->keeper, 5 * SECOND);
	channel_close(&worker->keeper);
	scanners_forget(&worker->scanners);
	signing_keys_release(&worker->signing_keys);
	leaves_free(worker->leaves);
	resolver_free(worker->resolver);
	tls_free(worker->tls);
	snapshot_free(worker->snapshot);
	budgets_unmap(worker->budgets);
	counters_unmap(worker->all_counters);
}

int worker_main(void)
{
	struct worker worker = {0};
	struct error error;

	child_settle("keymoat-worker");
	socket_claim_descriptors();
	loop_open();
	channel_open(&worker.keeper, CHILD_CHANNEL_FD, &keeper_messages);
	if (prepare(&worker, &error)) {
		loop_run();
	} else {
		notice("a worker cannot start: %s", error.text);
		worker.failed = true;
	}
	finish(&worker);
	loop_close();
	return worker.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
