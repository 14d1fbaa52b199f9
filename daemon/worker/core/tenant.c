#include "daemon/worker/core/tenant.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>

struct tenant *tenant_find(const struct worker *worker, struct slice name)
{
	return table_get(&worker->tenants, name);
}

struct tenant *tenant_of_credentials(const struct worker *worker, struct slice pair)
{
	struct slice name, token = pair;

	slice_cut(&token, ':', &name);
	struct tenant *tenant = tenant_find(worker, name);
	return tenant && secret_matches(tenant->token, token) ? tenant : NULL;
}

static struct secret_set secret_set_of(struct snapshot *snapshot, const struct sandbox *sandbox)
{
	struct held_secret *items =
		ARENA_NEW(snapshot_arena(snapshot, sandbox), struct held_secret, sandbox->secret_count);

	for (size_t i = 0; i < sandbox->secret_count; i++) {
		items[i] = (struct held_secret){
			.spec = sandbox->secrets[i],
			.placeholder = snapshot->sandbox_credentials[sandbox->index].placeholders[i],
			.value = &snapshot->values[sandbox->secrets[i]->index],
		};
	}
	return (struct secret_set){items, sandbox->secret_count};
}

void tenant_bind(struct worker *worker, const struct sandbox *sandbox)
{
	const struct sandbox_credentials *credentials =
		&worker->snapshot->sandbox_credentials[sandbox->index];
	struct tenant *tenant = tenant_find(worker, slice_of(sandbox->name));

	if (!tenant) {
		tenant = NEW(struct tenant);
		snprintf(tenant->name, sizeof tenant->name, "%s", sandbox->name);
		tenant->budget = &worker->budgets[credentials->budget];
		tenant->refusals =
			(struct fold){.rate = &tenant->budget->refusals, .limit = REFUSALS_A_SECOND};
		tenant->queries =
			(struct fold){.rate = &tenant->budget->queries, .limit = QUERIES_A_SECOND};
		table_put(&worker->tenants, slice_of(tenant->name), tenant);
	}
	tenant->sandbox = sandbox;
	tenant->token = &credentials->token;
	tenant->secret_set = secret_set_of(worker->snapshot, sandbox);
	tenant->parent = sandbox->parent ? tenant_find(worker, slice_of(sandbox->parent->name)) : NULL;
}

static void tenants_unbind(struct worker *worker)
{
	struct tenant *tenant;

	TABLE_EACH (tenant, &worker->tenants) {
		tenant->sandbox = NULL;
		pool_renew(&tenant->pool);
	}
}

void tenants_update(struct worker *worker)
{
	const struct policy *policy = worker_policy(worker);

	tenants_unbind(worker);
	POLICY_EACH_SANDBOX (sandbox, policy)
		tenant_bind(worker, sandbox);
}

static void tenant_free(struct worker *worker, struct tenant *tenant)
{
	audit_queue_close_fold(worker->audit_queue, &tenant->refusals);
	audit_queue_close_fold(worker->audit_queue, &tenant->queries);
	pool_release(&tenant->pool);
	time_share_release(&tenant->share);
	free(tenant);
}

void tenant_remove(struct worker *worker, struct tenant *tenant)
{
	table_remove(&worker->tenants, slice_of(tenant->name));
	tenant_free(worker, tenant);
}

void tenants_sweep(struct worker *worker)
{
	struct table kept = {0};
	struct tenant *tenant;

	TABLE_EACH (tenant, &worker->tenants) {
		if (tenant->sandbox) {
			table_put(&kept, slice_of(tenant->name), tenant);
		} else {
			tenant_free(worker, tenant);
		}
	}
	table_release(&worker->tenants);
	worker->tenants = kept;
}

void tenants_free(struct worker *worker)
{
	tenants_unbind(worker);
	tenants_sweep(worker);
}
