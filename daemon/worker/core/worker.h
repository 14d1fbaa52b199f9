/* A worker: one confined process with one loop, which carries calls from sandboxes to origins. */
#pragma once

#include "daemon/io/channel.h"
#include "daemon/ipc/snapshot.h"
#include "daemon/state/budget.h"
#include "daemon/state/counters.h"
#include "daemon/worker/admission/approval_requests.h"
#include "daemon/worker/admission/grant_use.h"
#include "daemon/worker/secrets/scanners.h"
#include "daemon/worker/secrets/signing_keys.h"

enum worker_phase {
	WORKER_SERVING,
	WORKER_RETIRING, /* accepts nothing, and ends with its last connection */
	WORKER_DRAINING, /* as well, closes each connection once it is idle */
};

struct worker {
	struct channel keeper;
	unsigned number; /* its place among a budget's counters */
	enum worker_phase phase;
	bool failed;

	struct snapshot *snapshot; /* replaced whole by a reload: keep no pointer into it across one */
	struct budget *budgets;
	struct counters *all_counters;
	struct table tenants;   /* by name */
	struct table listeners; /* by address */
	struct list clients;
	struct list unidentified; /* the clients that count against no sandbox, oldest first */

	struct audit_queue *audit_queue;
	struct leaves *leaves;
	struct resolver *resolver;
	struct tls *tls;
	struct scanners scanners;
	struct signing_keys signing_keys;
	struct grant_use grant_use;
	struct approval_requests approval_requests;
};

/* The whole process. Returns its exit status. */
int worker_main(void);

static inline const struct policy *worker_policy(const struct worker *worker)
{
	return worker->snapshot->policy;
}

/* Judges every client again, and then frees the listeners that have gone. */
void worker_review(struct worker *worker);

/* Takes over the snapshot, and ends whatever it no longer allows. */
void worker_adopt(struct worker *worker, struct snapshot *snapshot);

void worker_wind_down(struct worker *worker, enum worker_phase phase);

/* Stops the loop if the worker is winding down and has no client left. */
void worker_check_done(struct worker *worker);
