/*
 * The environment of the command that `keymoat run` starts. Each variable is written as
 * "NAME=VALUE" and a NUL. If a name appears twice, the later value wins.
 */
#pragma once

#include "daemon/cli/command.h"
#include "daemon/ipc/snapshot.h"

/* Refuses a command line that would carry a secret into the sandbox, or a malformed --env. */
MUST_USE bool run_environment_check(const struct invocation *invocation,
                                    const struct policy *policy, struct error *error);

/* Adds the inherited variables, then keymoat's own, then those of --env. */
void run_environment_add(struct buffer *out, const struct invocation *invocation,
                         const struct snapshot *snapshot, uint16_t proxy_port);

/* Returns the user's name, or "sandbox" if the user id has no name. */
const char *run_environment_user(void);
