/*
 * Everything that a worker owns, and the changes that affect several of its components at once.
 * Only the top layer includes this header: each component is given the services that it needs.
 */
#pragma once

#include "daemon/worker/accept/listeners.h"
#include "daemon/worker/admission/approval_requests.h"
#include "daemon/worker/admission/grant_use.h"
#include "daemon/worker/dial/upstream.h"
#include "daemon/worker/secrets/scanners.h"
#include "daemon/worker/secrets/signing_keys.h"

struct worker {
	struct channel keeper;
	bool failed;

	struct tenants tenants;
	struct leaves *leaves;
	struct tls *tls;
	struct resolver *resolver;
	struct upstream_connector connector;
	struct scanners scanners;
	struct signing_keys signing_keys;
	struct grant_use grant_use;
	struct approval_requests approval_requests;
	struct clients clients;
	struct listeners listeners;
};

/* Judges every client again, and then frees the listeners that have gone. */
void worker_review(struct worker *worker);

/* Takes over a new snapshot, and ends whatever its policy no longer allows. */
void worker_adopt(struct worker *worker, struct snapshot *snapshot);

/* Adds the dynamic sandbox in the keeper's message. False if the message is invalid. */
MUST_USE bool worker_add_sandbox(struct worker *worker, struct reader *body);

/* Also closes its connections and listeners. Its children and attachments must be gone already. */
MUST_USE bool worker_remove_sandbox(struct worker *worker, struct reader *body);
