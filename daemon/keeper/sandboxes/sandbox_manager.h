/*
 * Creates, expires and removes dynamic sandboxes, which are those made at run time. Each change is
 * stored, recorded, and then sent to the workers. Use workers_await() to learn when they all have
 * it.
 */
#pragma once

#include "daemon/keeper/approvals/grants.h"
#include "daemon/keeper/approvals/pending.h"
#include "daemon/keeper/workers/publisher.h"

struct sandbox_manager {
	const struct runtime *runtime;
	struct attachments *attachments;
	struct audit_signer *audit_signer;
	struct grants *grants;
	struct pending *pending;
	struct ports *ports;
	struct publisher *publisher;
	struct slots *slots;

	bool owns_store; /* only the one daemon that has locked the store can create sandboxes */
	int lock;
	struct table expiries; /* the timers of the sandboxes that expire, by name */
};

/* Locks the store and serves its sandboxes. Does nothing if another daemon has the lock. */
MUST_USE bool sandbox_manager_open(struct sandbox_manager *manager, struct error *error);

/* Lets another daemon take over the store. This daemon can still remove the sandboxes it has. */
void sandbox_manager_unlock(struct sandbox_manager *manager);

void sandbox_manager_close(struct sandbox_manager *manager);

/* A failure changes nothing. */
MUST_USE struct dynamic_sandbox *sandbox_manager_create(struct sandbox_manager *manager,
                                                        const struct sandbox_spec *spec,
                                                        const char *user, struct error *error);

/*
 * Removes the sandbox and its descendants, even when it returns false. False means that the state
 * folder may still hold one of them. `user` is NULL if no user asked for the removal.
 */
MUST_USE bool sandbox_manager_remove(struct sandbox_manager *manager,
                                     struct dynamic_sandbox *dynamic, const char *user,
                                     const char *cause, struct error *error);

/*
 * For a reload: copies into `next` each dynamic sandbox whose template and parent are there. Fails
 * if such a sandbox clashes with the new file.
 */
MUST_USE bool sandbox_manager_carry(struct sandbox_manager *manager, struct snapshot *next,
                                    struct error *error);

/* Removes the sandboxes that were not copied. Call it once the reload can no longer fail. */
void sandbox_manager_prune(struct sandbox_manager *manager, const struct policy *next);
