/*
 * The environment of the command that `keymoat run` starts. Each variable is written as
 * "NAME=VALUE" and a NUL. If a name appears twice, the later value wins.
 */
#pragma once

#include "daemon/ipc/snapshot.h"

/* Refuses a `command` or a value of `env` that would carry a secret into the sandbox. */
MUST_USE bool run_environment_check(const char *const *command, const struct policy *policy,
                                    struct error *error);

/* Adds the inherited variables, then keymoat's own, then those of the setting `env`. */
void run_environment_add(struct buffer *out, const struct snapshot *snapshot, uint16_t proxy_port);

/* Returns the user's name, or "sandbox" if the user id has no name. */
const char *run_environment_user(void);
