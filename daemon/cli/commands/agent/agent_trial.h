/* Loads the policy before a run does, to learn what it has and which secrets this machine has. */
#pragma once

#include "daemon/cli/commands/run/run.h"

/* Loads the run's policy as it would be with `overlay`, `use` and `secret`. Those may be NULL. */
MUST_USE struct policy *agent_trial_load(const struct run *run, const struct buffer *overlay,
                                         const char *use, const char *secret, struct error *error);

/* Sets `*is_found` to whether the secret would have a value in a sandbox with this use. */
MUST_USE bool agent_trial_find(const struct run *run, const struct buffer *overlay, const char *use,
                               const char *secret, bool *is_found, struct error *error);

/*
 * Runs a short command on the host before the run has its layout, and returns whether it succeeded.
 * No program is taken from a folder that the sandbox of `policy` could write. `output` may be NULL.
 */
MUST_USE bool agent_trial_run(const struct run *run, const struct policy *policy,
                              const char *const *words, struct buffer *output);

/* Returns the secret of this name that the policy's private sandbox holds, or NULL. */
const struct secret_spec *agent_held_secret(const struct policy *policy, const char *name);

/* Whether the policy's private sandbox uses the service, in any form. */
bool agent_uses_service(const struct policy *policy, const char *name);
