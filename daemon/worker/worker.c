#include "daemon/worker/worker.h"

#include "base/os/clock.h"
#include "daemon/io/heap_trim.h"
#include "daemon/io/socket.h"
#include "daemon/io/splice.h"
#include "daemon/ipc/confine.h"
#include "daemon/ipc/messages.h"
#include "daemon/worker/core/leaves.h"
#include "daemon/worker/core/tls.h"
#include "daemon/worker/dial/resolver.h"
#include "daemon/worker/http/origin_http1.h"
#include "daemon/worker/http/origin_http2.h"
#include "daemon/worker/keeper_messages.h"
#include "daemon/worker/worker_state.h"

#include <stdlib.h>

static void on_grant_changed(struct grant_use *grant_use, const char *sandbox, bool ended)
{
	struct worker *worker = CONTAINER_OF(grant_use, struct worker, grant_use);

	/* A new grant matters only to calls that wait for approval. */
	if (ended || worker->approval_requests.open.count)
		clients_review_grants(&worker->clients, sandbox);
}

/* Gives each component its services. The rest come with the keeper's first message. */
static void connect_components(struct worker *worker)
{
	worker->connector = (struct upstream_connector){
		.base = upstream_connector_base,
		.resolver = worker->resolver,
		.tls = worker->tls,
		.http1 = &http1_driver,
		.http2 = &http2_driver,
	};
	worker->tenants.connector = &worker->connector.base;
	worker->signing_keys.keeper = &worker->keeper;
	worker->approval_requests.keeper = &worker->keeper;
	worker->grant_use.keeper = &worker->keeper;
	worker->grant_use.changed = on_grant_changed;
	worker->clients.services = (struct client_services){
		.tenants = &worker->tenants,
		.approval_requests = &worker->approval_requests,
		.resolver = worker->resolver,
		.tls = worker->tls,
		.leaves = worker->leaves,
		.scanners = &worker->scanners,
		.signing_keys = &worker->signing_keys,
	};
	worker->listeners.clients = &worker->clients;
}

/* Everything that reads a file runs here, before the seccomp filter forbids it. */
static bool prepare(struct worker *worker, struct error *error)
{
	heap_trim_start(&worker->heap_trim);
	splice_prepare();
	worker->tls = tls_new(error);
	worker->resolver = worker->tls ? resolver_new(error) : NULL;
	worker->leaves = leaves_new(&worker->keeper);
	connect_components(worker);
	return worker->resolver && confine(CONFINE_WORKER, error);
}

static void finish(struct worker *worker)
{
	LIST_EACH (client, struct client, link, &worker->clients.all)
		client_close(client);
	approval_requests_release(&worker->approval_requests);
	grant_use_release(&worker->grant_use);
	timer_release(&worker->heap_trim);
	listeners_free(&worker->listeners);
	tenants_free(&worker->tenants);
	audit_queue_free(worker->tenants.audit_queue);
	channel_flush(&worker->keeper, 5 * SECOND);
	channel_close(&worker->keeper);
	scanners_forget(&worker->scanners);
	signing_keys_release(&worker->signing_keys);
	leaves_free(worker->leaves);
	resolver_free(worker->resolver);
	tls_free(worker->tls);
	snapshot_free(worker->tenants.snapshot);
	budgets_unmap(worker->tenants.budgets);
	counters_unmap(worker->clients.balance.all_counters);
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
