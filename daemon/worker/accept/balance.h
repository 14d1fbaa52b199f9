/*
 * Spreads connections over the workers. All of them watch each listening socket, a planted one too,
 * and the kernel tends to wake the same one first. So one that holds more than its share waits a
 * moment before it accepts.
 */
#pragma once

#include "daemon/worker/core/worker.h"

/* Tells the others how many clients this worker has, or that it takes no more. */
void balance_announce(const struct worker *worker);

/* Announces, and says whether a worker that takes connections has clearly fewer. */
bool balance_is_ahead(const struct worker *worker);
