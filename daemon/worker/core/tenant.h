/*
 * A sandbox as one worker serves it. It keeps its place across reloads, while the policy
 * changes.
 */
#pragma once

#include "broker/swap/swap.h"
#include "daemon/io/time_share.h"
#include "daemon/worker/core/audit_queue.h"
#include "daemon/worker/core/worker.h"
#include "daemon/worker/dial/pool.h"

struct tenant {
	char name[POLICY_SANDBOX_NAME_MAX + 1];
	const struct sandbox *sandbox; /* NULL during the reload that removes it */
	struct tenant *parent;         /* the tenant of `sandbox->parent`, which outlasts this one */
	const struct secret *token;
	struct secret_set secret_set;
	struct budget *budget;
	size_t calls, held_bytes; /* on this worker */
	struct time_share share;  /* of its connections, on both sides */
	struct pool pool;
	struct fold refusals, queries;
};

struct tenant *tenant_find(const struct worker *worker, struct slice name);

/* The tenant that "name:token" names and proves, or NULL. */
struct tenant *tenant_of_credentials(const struct worker *worker, struct slice pair);

/* Makes its tenant, if it has none. Its parent must be bound. */
void tenant_bind(struct worker *worker, const struct sandbox *sandbox);

/* Frees it. Its clients must be closed. */
void tenant_remove(struct worker *worker, struct tenant *tenant);

/* Binds each tenant to the worker's new snapshot, and closes its idle connections to origins. */
void tenants_update(struct worker *worker);

/* Frees those whose sandbox has gone, once their clients are closed. */
void tenants_sweep(struct worker *worker);

void tenants_free(struct worker *worker);
