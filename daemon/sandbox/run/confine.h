/*
 * Restricts a process with seccomp and Landlock, to close the routes to the host that namespaces
 * and masks leave open. The restrictions cannot be undone.
 */
#pragma once

#include "base/macros.h"

#include <stdbool.h>

/* Refuses the system calls whose effects no namespace contains. */
MUST_USE bool confine_system_calls(void);

/*
 * Lets this process and its children connect only to the Unix sockets that they bind themselves,
 * and to those in the NULL-terminated `allowed`. It does nothing if the kernel lacks the feature.
 */
MUST_USE bool confine_sockets(char *const *allowed);

/*
 * Prevents a file on standard input from being reopened for writing through /proc/self/fd. It does
 * nothing if the kernel lacks the feature.
 */
MUST_USE bool confine_stdin(void);
