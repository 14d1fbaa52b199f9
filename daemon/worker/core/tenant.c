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

static struct wallet wallet_of(struct snapshot *snapshot, const struct sandbox *sandbox)
{
	struct holding *holdings =
		ARENA_NEW(snapshot_arena(snapshot, sandbox), struct holding, sandbox->secret_count);

	for (size_t i = 0; i < sandbox->secret_count; i++) {
		holdings[i] = (struct holding){
			.spec = sandbox->secrets[i],
			.placeholder = snapshot->badges[sandbox->index].placeholders[i],
			.value = &snapshot->values[sandbox->secrets[i]->index],
		};
	}
	return (struct wallet){holdings, sandbox->secret_count};
}

void tenant_bind(struct worker *worker, const struct sandbox *sandbox)
{
	const struct badge *badge = &worker->snapshot->badges[sandbox->index];
	struct tenant *tenant = tenant_find(worker, slice_of(sandbox->name));

	if (!tenant) {
		tenant = NEW(struct tenant);
		snprintf(tenant->name, sizeof tenant->name, "%s", sandbox->name);
		tenant->budget = &worker->budgets[badge->budget];
		tenant->refusals =
			(struct fold){.rate = &tenant->budget->refusals, .limit = REFUSALS_A_SECOND};
		tenant->queries =
			(struct fold){.rate = &tenant->budget->queries, .limit = QUERIES_A_SECOND};
		table_put(&worker->tenants, slice_of(tenant->name), tenant);
	}
	tenant->sandbox = sandbox;
	tenant->token = &badge->token;
	tenant->wallet = wallet_of(worker->snapshot, sandbox);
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
	journal_close_fold(worker->journal, &tenant->refusals);
	journal_close_fold(worker->journal, &tenant->queries);
	pool_release(&tenant->pool);
	lane_release(&tenant->lane);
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
