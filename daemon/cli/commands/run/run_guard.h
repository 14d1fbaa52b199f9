/* Protects the files that keymoat itself reads or runs on the host from the sandbox. */
#pragma once

#include "daemon/ipc/snapshot.h"
#include "daemon/sandbox/mounts/layout.h"

/* Masks the secret files, and makes the others read-only. The `state` folder must exist. */
MUST_USE bool run_guard(struct layout *layout, const struct snapshot *snapshot, const char *state,
                        struct error *error);
