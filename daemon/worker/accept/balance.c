#include "daemon/worker/accept/balance.h"

#include "daemon/state/counters.h"

static uint64_t load_of(const struct worker *worker)
{
	return worker->phase == WORKER_SERVING ? 1 + worker->clients.count : 0;
}

void balance_announce(const struct worker *worker)
{
	if (worker->all_counters)
		atomic_store(&worker->all_counters[worker->number].load, load_of(worker));
}

bool balance_is_ahead(const struct worker *worker)
{
	uint64_t own = load_of(worker);

	balance_announce(worker);
	for (size_t i = 0; i < POLICY_WORKERS_MAX && worker_policy(worker)->workers != 1; i++) {
		uint64_t other = atomic_load(&worker->all_counters[i].load);
		if (other && other + other / 8 < own)
			return true;
	}
	return false;
}
