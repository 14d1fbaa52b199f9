/*
 * Assigns each sandbox a slot in the shared memory of budgets. A sandbox keeps its slot for as long
 * as a sandbox of that name is in force.
 */
#pragma once

#include "daemon/ipc/snapshot.h"
#include "daemon/keeper/metrics/metric_rows.h"
#include "daemon/state/budget.h"

struct slot {
	char name[POLICY_SANDBOX_NAME_MAX + 1];
	uint32_t number;
	unsigned counters_row;
	struct rate unlisted_leaves; /* the keeper's own count, which no worker can change */
	struct rate signing_keys;    /* also the keeper's own */
};

/* The zero value is closed. */
struct slots {
	int fd;
	struct budget *budgets;
	struct table by_name;
	bool taken[BUDGET_SLOTS];
	uint32_t next, highest;
	struct metric_rows metric_rows;
};

MUST_USE bool slots_open(struct slots *slots, struct error *error);
void slots_close(struct slots *slots);

/* Gives each sandbox of the snapshot a slot, and notes the slot in its credentials. */
MUST_USE bool slots_assign(struct slots *slots, struct snapshot *snapshot, struct error *error);

/* These give and free the slot of one sandbox. */
MUST_USE bool slots_give(struct slots *slots, struct snapshot *snapshot,
                         const struct sandbox *sandbox, struct error *error);
void slots_drop(struct slots *slots, const struct sandbox *sandbox);

/* Frees the slot of every sandbox that is not in this policy. With NULL it frees all. */
void slots_keep(struct slots *slots, const struct policy *policy);

struct slot *slots_find(const struct slots *slots, const struct sandbox *sandbox);

/* Gives back the connections that a worker held when it ended. */
void slots_forget_worker(struct slots *slots, unsigned worker);
