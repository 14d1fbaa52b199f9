/*
 * Applies the policy's `audit` limits. It decides when files rotate, has the sweeper delete old
 * ones, and notices when the log is full.
 */
#pragma once

#include "daemon/audit/write/sweep.h"
#include "daemon/helpers/child.h"
#include "daemon/keeper/audit/audit_signer.h"
#include "daemon/keeper/runtime.h"

/* Set the first two fields, and zero the rest. */
struct retention {
	const struct runtime *runtime;
	struct audit_signer *audit_signer;

	bool open;
	struct retention_spec limits;
	bool measures;              /* a limit or the metrics need the log's size */
	struct sweep_result totals; /* what the last sweep left, and what all of them dropped */
	struct timer tick;
	struct task sweep_soon;
	struct child sweeper;
	int64_t sweep_began;  /* when the sweep under way began; 0 for none */
	int64_t rest_until;   /* no sweep begins before this */
	bool is_sweep_wanted; /* a file was finished since that sweep began */
	bool stale;           /* that sweep uses limits that a reload has replaced */
	bool failing;
};

/* Applies the policy that is in force. Call it only once the audit signer is open. */
void retention_adopt(struct retention *retention);

/* Waits for a sweep that is under way. */
void retention_close(struct retention *retention);
