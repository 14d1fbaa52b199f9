#include "daemon/worker/core/tenant.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>

struct tenant *tenant_find(const struct tenants *tenants, struct slice name)
{
	return table_get(&tenants->by_name, name);
}

struct tenant *tenant_of_credentials(const struct tenants *tenants, struct slice pair)
{
	struct slice name, token = pair;

	slice_cut(&token, ':', &name);
	struct tenant *tenant = tenant_find(tenants, name);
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

void tenant_bind(struct tenants *tenants, const struct sandbox *sandbox)
{
	const struct sandbox_credentials *credentials =
		&tenants->snapshot->sandbox_credentials[sandbox->index];
	struct tenant *tenant = tenant_find(tenants, slice_of(sandbox->name));

	if (!tenant) {
		tenant = NEW(struct tenant);
		snprintf(tenant->name, sizeof tenant->name, "%s", sandbox->name);
		tenant->budget = budgets_at(tenants->budgets, credentials->budget);
		time_share_init(&tenant->share);
		tenant->pool.connector = tenants->connector;
		tenant->refusals = (struct fold){.rate = budget_rate(tenant->budget, RATE_REFUSALS),
		                                 .limit = REFUSALS_A_SECOND};
		tenant->queries = (struct fold){.rate = budget_rate(tenant->budget, RATE_QUERIES),
		                                .limit = QUERIES_A_SECOND};
		table_put(&tenants->by_name, slice_of(tenant->name), tenant);
	}
	tenant->sandbox = sandbox;
	tenant->snapshot = tenants->snapshot;
	tenant->token = &credentials->token;
	tenant->secret_set = secret_set_of(tenants->snapshot, sandbox);
	tenant->parent = sandbox->parent ? tenant_find(tenants, slice_of(sandbox->parent->name)) : NULL;
}

static void tenants_unbind(struct tenants *tenants)
{
	struct tenant *tenant;

	TABLE_EACH (tenant, &tenants->by_name) {
		tenant->sandbox = NULL;
		pool_renew(&tenant->pool);
	}
}

void tenants_update(struct tenants *tenants)
{
	const struct policy *policy = tenants->snapshot->policy;

	tenants_unbind(tenants);
	POLICY_EACH_SANDBOX (sandbox, policy)
		tenant_bind(tenants, sandbox);
}

static void tenant_free(struct tenants *tenants, struct tenant *tenant)
{
	audit_queue_close_fold(tenants->audit_queue, &tenant->refusals);
	audit_queue_close_fold(tenants->audit_queue, &tenant->queries);
	pool_release(&tenant->pool);
	lookups_release(&tenant->lookups);
	release_cache_release(&tenant->release_cache);
	time_share_release(&tenant->share);
	free(tenant);
}

void tenant_remove(struct tenants *tenants, struct tenant *tenant)
{
	table_remove(&tenants->by_name, slice_of(tenant->name));
	tenant_free(tenants, tenant);
}

void tenants_sweep(struct tenants *tenants)
{
	struct table kept = {0};
	struct tenant *tenant;

	TABLE_EACH (tenant, &tenants->by_name) {
		if (tenant->sandbox) {
			table_put(&kept, slice_of(tenant->name), tenant);
		} else {
			tenant_free(tenants, tenant);
		}
	}
	table_release(&tenants->by_name);
	tenants->by_name = kept;
}

void tenants_free(struct tenants *tenants)
{
	tenants_unbind(tenants);
	tenants_sweep(tenants);
}
