/* Drops a process's privileges before it touches anything untrusted. None of this can be undone. */
#pragma once

#include "base/error.h"

/* Forbids core dumps, and keeps the same user from tracing the process or reading its memory. */
MUST_USE bool confine_memory(struct error *error);

enum confinement {
	CONFINE_WORKER, /* may use the descriptors that it has or is sent, and open IP sockets */
	CONFINE_METRICS_SERVER, /* as a worker, but may make no socket */
	CONFINE_TOOL_BRIDGE,    /* as a worker, but may make only socket pairs */
	CONFINE_SYNCER,         /* may write and sync the descriptors that it is sent */
};

/*
 * Calls confine_memory(), and then loads a seccomp filter. A process that tries to start or trace
 * another is killed. Any other system call that is not listed fails with EPERM, because libraries
 * try to open files that they can do without.
 */
MUST_USE bool confine(enum confinement kind, struct error *error);

/* Names a child for `ps`, and leaves signals from a terminal or a service manager to the keeper. */
void child_settle(const char *name);
