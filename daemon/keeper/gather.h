/* Reads the files that make up a snapshot. */
#pragma once

#include "certs/state.h"
#include "daemon/ipc/snapshot.h"

/* A snapshot with the policy alone, which names the state folder. `path` may be NULL. */
MUST_USE struct snapshot *gather_policy(const char *path, struct slice overlay,
                                        struct error *error);

/* Derives one sandbox's token and placeholders. */
void gather_sandbox_credentials(struct snapshot *snapshot, const struct state *state,
                                const struct sandbox *sandbox);

/* Adds roots, name servers, tokens and placeholders: all but the values and budget slots. */
MUST_USE bool gather_rest(struct snapshot *snapshot, const struct state *state,
                          struct error *error);
