/*
 * The life of the sandboxes made at run time. Each change is stored, recorded, and then sent to the
 * workers; workers_await() tells when they all have it.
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

	bool owns_store; /* of the daemons on a state folder only one does, and only it can make more */
	int lock;
	struct table expiries; /* of those that expire, by name */
};

/* Serves the stored sandboxes, unless another daemon does. */
MUST_USE bool sandbox_manager_open(struct sandbox_manager *manager, struct error *error);

/* Lets another daemon take over. This one still ends its own. */
void sandbox_manager_unlock(struct sandbox_manager *manager);

void sandbox_manager_close(struct sandbox_manager *manager);

/* A failure changes nothing. */
MUST_USE struct dynamic_sandbox *sandbox_manager_create(struct sandbox_manager *manager,
                                                        const struct sandbox_spec *spec,
                                                        const char *user, struct error *error);

/*
 * Ends it and its descendants, whatever the result. False if the state folder may still hold one.
 * `user` is NULL if nobody asked.
 */
MUST_USE bool sandbox_manager_remove(struct sandbox_manager *manager,
                                     struct dynamic_sandbox *dynamic, const char *user,
                                     const char *cause, struct error *error);

/* For a reload: adds to `next` each whose template and parent it has. It fails on a clash. */
MUST_USE bool sandbox_manager_carry(struct sandbox_manager *manager, struct snapshot *next,
                                    struct error *error);

/* Ends the others, once nothing can keep `next` from coming into force. */
void sandbox_manager_prune(struct sandbox_manager *manager, const struct policy *next);
