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
	struct slice except;  /* see active_grant_new() */
};

/* Whether grants_add() would succeed. */
MUST_USE bool grants_can_add(const struct grants *grants, const struct grant_request *wanted,
                             struct error *error);

/*
 * Returns NULL, and changes nothing, if the rule is bad, if it is a tunnel that would hide calls
 * from another rule, or if there are too many grants.
 */
MUST_USE const struct active_grant *grants_add(struct grants *grants,
                                               const struct grant_request *wanted, const char *user,
                                               struct error *error);

/* Sends a new grant to the workers. It is a separate step so that an approval can be sent first. */
void grants_announce(const struct active_grant *active);

/* Frees the grant. With a user it is recorded as revoked, and without one as expired. */
void grants_end(struct active_grant *active, const char *user, const char *cause);

void grants_forget(struct grants *grants, struct slice sandbox);

/* Ends the grants of the sandboxes that are no longer in force. */
void grants_prune(struct grants *grants);

/* Sends every grant to a new worker. Call it before that worker gets its listeners. */
void grants_send_all(const struct grants *grants, struct channel *worker);

/* Ends the grant with this id, if it is in force and has no byte left. */
void grants_check_spent(struct grants *grants, struct slice id);

void grant_describe(struct buffer *out, const struct active_grant *active);
