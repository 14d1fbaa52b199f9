/*
 * The keeper's side of each worker: what a new worker is given, which requests it may make, and
 * what is released when it ends. A worker that sends anything else is killed.
 */
#pragma once

#include "daemon/keeper/approvals/grants.h"
#include "daemon/keeper/approvals/pending.h"
#include "daemon/keeper/audit/series.h"
#include "daemon/keeper/metrics/metrics.h"
#include "daemon/keeper/workers/issuer.h"
#include "daemon/keeper/workers/publisher.h"

struct monitor {
	const struct runtime *runtime;
	struct audit_signer *audit_signer;
	struct grants *grants;
	const struct issuer *issuer;
	struct metrics *metrics;
	struct pending *pending;
	struct publisher *publisher;
	struct slots *slots;

	uint8_t ticket_keys[TICKET_KEYS_SIZE]; /* shared, so that any worker can resume a TLS session */
	struct series series[POLICY_WORKERS_MAX]; /* by the worker's number */
};

/* The `start` and `ended` callbacks of a `struct workers` whose context is the monitor. */
bool monitor_start_worker(void *context, struct worker_process *process, struct error *error);
void monitor_forget_worker(void *context, struct worker_process *process);

/* The table of the requests that a worker may make. */
extern const struct channel_owner monitor_channel_owner;
