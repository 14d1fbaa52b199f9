/* The variables of a command under `run`, each as "NAME=VALUE" and a NUL. A later one wins. */
#pragma once

#include "daemon/cli/command.h"
#include "daemon/ipc/snapshot.h"

/* Refuses a command line that would carry a secret into the sandbox, or a malformed --env. */
MUST_USE bool run_environment_check(const struct invocation *invocation,
                                    const struct policy *policy, struct error *error);

/* Adds what is inherited, keymoat's own variables, and those of --env. */
void run_environment_add(struct buffer *out, const struct invocation *invocation,
                         const struct snapshot *snapshot, uint16_t proxy_port);

/* The user's name, or a made-up one for an id that has none. */
const char *run_environment_user(void);
