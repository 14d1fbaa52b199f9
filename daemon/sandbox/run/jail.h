/* A sandbox made by bubblewrap, with init.h's process in it and as yet no command. */
#pragma once

#include "daemon/sandbox/mounts/layout.h"

#include <sys/types.h>

/* Start with JAIL_NONE. A user may steal the descriptors. */
struct jail {
	pid_t pid; /* bubblewrap's */
	int channel, netns, mountns, pty;
};

#define JAIL_NONE ((struct jail){0, -1, -1, -1, -1})

/* Settles the view, and blocks until the sandbox stands. It dies when this process does. */
MUST_USE bool jail_open(struct jail *jail, struct layout *layout, struct error *error);

/* Closes the channel, waits until no process is left inside, and gives the status for `run`. */
int jail_close(struct jail *jail);
