/*
 * Spreads connections over the workers. Every worker watches every listening socket, and the kernel
 * tends to wake the same worker first. So each worker publishes its load in shared memory, and one
 * that has more than its share waits a moment before it accepts.
 */
#pragma once

#include "daemon/state/counters.h"

struct balance {
	struct counters *all_counters; /* of every worker; NULL until the keeper has sent them */
	unsigned worker;               /* this worker's number */
};

/* Tells the other workers how many clients this one has, or that it accepts no more. */
void balance_announce(const struct balance *balance, bool accepts, size_t clients);

/* Whether a worker that accepts connections has announced clearly fewer clients than this one. */
bool balance_is_ahead(const struct balance *balance);
