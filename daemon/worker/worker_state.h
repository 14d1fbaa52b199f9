/*
 * Everything that a worker owns. Only worker.c and keeper_messages.c include this header: each
 * component is given the services that it needs.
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
	struct timer heap_trim;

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
