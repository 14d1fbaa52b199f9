/* Builds a snapshot from the configuration file, the system's files and the state folder. */
#pragma once

#include "certs/state.h"
#include "daemon/ipc/snapshot.h"

/* Returns a snapshot that has only the policy, which names the state folder. `path` may be NULL. */
MUST_USE struct snapshot *gather_policy(const char *path, struct slice overlay,
                                        struct error *error);

/* Derives one sandbox's token and placeholders. */
void gather_sandbox_credentials(struct snapshot *snapshot, const struct state *state,
                                const struct sandbox *sandbox);

/*
 * Adds the trusted roots, name servers, tokens and placeholders. The snapshot then lacks only the
 * values of secrets and the budget slots.
 */
MUST_USE bool gather_rest(struct snapshot *snapshot, const struct state *state,
                          struct error *error);
