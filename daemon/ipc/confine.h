/* What a process gives up before it touches anything untrusted. None of it can be undone. */
#pragma once

#include "base/error.h"

/* No core dump, and no tracing or reading of its memory by the same user. */
MUST_USE bool confine_memory(struct error *error);

enum confinement {
	CONFINE_WORKER, /* may use the descriptors that it has or is sent, and open IP sockets */
	CONFINE_METRICS_SERVER, /* as a worker, but may make no socket */
	CONFINE_SYNCER,         /* may write and sync the descriptors that it is sent */
};

/*
 * confine_memory(), then a seccomp filter. Starting or tracing a process ends this one. Any other
 * call that is not listed fails with EPERM, since libraries try for files that they can do without.
 */
MUST_USE bool confine(enum confinement kind, struct error *error);

/* Names a child for `ps`, and leaves signals from a terminal or a service manager to the keeper. */
void child_settle(const char *name);
