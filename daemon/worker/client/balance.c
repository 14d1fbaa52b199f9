#include "daemon/worker/client/balance.h"

#include "policy/policy.h"

void balance_announce(const struct balance *balance, bool accepts, size_t clients)
{
	if (balance->all_counters)
		atomic_store(&balance->all_counters[balance->worker].load, accepts ? 1 + clients : 0);
}

bool balance_is_ahead(const struct balance *balance)
{
	uint64_t own = atomic_load(&balance->all_counters[balance->worker].load);

	for (size_t i = 0; i < POLICY_WORKERS_MAX; i++) {
		uint64_t other = atomic_load(&balance->all_counters[i].load);
		if (other && other + other / 8 < own)
			return true;
	}
	return false;
}
