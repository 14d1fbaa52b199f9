/* Creates a sandbox with bubblewrap. At first it holds only the init process (init.h). */
#pragma once

#include "daemon/sandbox/limits/cgroup.h"
#include "daemon/sandbox/mounts/layout.h"

#include <sys/types.h>

/* Initialize it with JAIL_NONE. The caller may take over the descriptors. */
struct jail {
	pid_t pid; /* bubblewrap's */
	int channel, netns, mountns, pty;
	int init; /* a pidfd */
};

#define JAIL_NONE ((struct jail){0, -1, -1, -1, -1, -1})

/* Finishes the view, and blocks until the sandbox is ready. The sandbox dies when we do. */
MUST_USE bool jail_open(struct jail *jail, struct layout *layout, const struct cgroup *cgroup,
                        struct error *error);

/* Closes the channel, waits until no process is left inside, and returns the status for `run`. */
int jail_close(struct jail *jail);
