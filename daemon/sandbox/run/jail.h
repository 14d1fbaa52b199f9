/*
 * Creates a sandbox with bubblewrap. It holds only the init process (init.h), and no command yet.
 */
#pragma once

#include "daemon/sandbox/mounts/layout.h"

#include <sys/types.h>

/* Initialize it with JAIL_NONE. The caller may take over the descriptors. */
struct jail {
	pid_t pid; /* bubblewrap's */
	int channel, netns, mountns, pty;
};

#define JAIL_NONE ((struct jail){0, -1, -1, -1, -1})

/*
 * Calls view_finish(), and blocks until the sandbox is ready. The sandbox dies with this process.
 */
MUST_USE bool jail_open(struct jail *jail, struct layout *layout, struct error *error);

/* Closes the channel, waits until no process is left inside, and returns the status for `run`. */
int jail_close(struct jail *jail);
