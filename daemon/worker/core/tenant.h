/*
 * A tenant is the state that one worker keeps for one sandbox: its secrets, budget and connections
 * to origins. A reload replaces the `struct sandbox`, but the tenant stays at the same address.
 */
#pragma once

#include "broker/swap/swap.h"
#include "daemon/io/time_share.h"
#include "daemon/ipc/snapshot.h"
#include "daemon/worker/core/audit_queue.h"
#include "daemon/worker/core/lookups.h"
#include "daemon/worker/core/pool.h"
#include "policy/packages/releases.h"

struct tenant {
	char name[POLICY_SANDBOX_NAME_MAX + 1];
	const struct sandbox *sandbox;   /* NULL during the reload that removes it */
	const struct snapshot *snapshot; /* that `sandbox` is part of */
	struct tenant *parent;           /* the tenant of `sandbox->parent`, which outlives this one */
	const struct secret *token;
	struct secret_set secret_set;
	struct budget *budget;
	size_t calls, held_bytes; /* on this worker */
	struct time_share share;  /* for its connections to clients and to origins */
	struct pool pool;
	struct fold refusals, queries;
	struct lookups lookups;
	struct release_cache release_cache;
};

/* All the tenants of a worker, and what they are made from. The owner sets all but `by_name`. */
struct tenants {
	struct table by_name;
	struct snapshot *snapshot; /* a reload replaces it, so keep no pointer into it across one */
	struct budget *budgets;
	struct audit_queue *audit_queue;
	const struct pool_connector *connector;
};

struct tenant *tenant_find(const struct tenants *tenants, struct slice name);

/* The tenant for the credentials "name:token", or NULL if the name or the token is wrong. */
struct tenant *tenant_of_credentials(const struct tenants *tenants, struct slice pair);

/* Points the sandbox's tenant at it, and creates the tenant if needed. Bind its parent first. */
void tenant_bind(struct tenants *tenants, const struct sandbox *sandbox);

/* Frees the tenant. Its clients must be closed. */
void tenant_remove(struct tenants *tenants, struct tenant *tenant);

/* Binds each tenant to a new snapshot, and closes its idle connections to origins. */
void tenants_update(struct tenants *tenants);

/* Frees the tenants whose sandbox a reload has removed. Their clients must be closed. */
void tenants_sweep(struct tenants *tenants);

void tenants_free(struct tenants *tenants);
