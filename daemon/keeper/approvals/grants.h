/* Makes and ends grants. Each change is recorded and sent to the workers; see workers_await(). */
#pragma once

#include "daemon/keeper/audit/audit_signer.h"
#include "daemon/keeper/runtime.h"
#include "daemon/keeper/workers/slots.h"
#include "daemon/keeper/workers/workers.h"
#include "daemon/state/grant_table.h"

struct grants {
	const struct runtime *runtime;
	struct audit_signer *audit_signer;
	struct workers *workers;
	const struct slots *slots;

	struct grant_table table;
	bool taken[GRANT_BALANCE_SLOTS];
	uint32_t next_balance;
};

struct grant_request {
	const struct sandbox *sandbox;
	struct slice rule;
	int64_t duration;
	uint64_t uses, bytes; /* 0 for no bound */
};

/* NULL, and nothing has changed, for a rule that is bad or would hide calls, or past a cap. */
MUST_USE const struct active_grant *grants_add(struct grants *grants,
                                               const struct grant_request *wanted, const char *user,
                                               struct error *error);

/* Sends it to the workers. This is a step of its own so that an approval can go before it. */
void grants_announce(const struct active_grant *active_grant);

/* Frees it. Without a user it is recorded as an expiry, with this cause. */
void grants_end(struct active_grant *active_grant, const char *user, const char *cause);

/* Ends those of one sandbox; and those whose sandbox is not in force. */
void grants_forget(struct grants *grants, struct slice sandbox);
void grants_prune(struct grants *grants);

/* For a new worker, before its listeners. */
void grants_send_all(const struct grants *grants, struct channel *worker);

/* Ends the grant with this id, if it is in force and has no byte left. */
void grants_check_spent(struct grants *grants, struct slice id);

void grant_describe(struct buffer *out, const struct active_grant *active_grant);
