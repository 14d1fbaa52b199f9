/* Closes the ways to the host that namespaces and masks leave open. None of it can be undone. */
#pragma once

#include "base/macros.h"

#include <stdbool.h>

/* Refuses the system calls that reach past every namespace. */
MUST_USE bool confine_system_calls(void);

/*
 * From now on this process and its children reach only the sockets that they bind themselves, and
 * those in `allowed`, which ends with NULL. It does nothing on a kernel without the feature.
 */
MUST_USE bool confine_sockets(char *const *allowed);

/*
 * Keeps a file on standard input from being opened again for writing, by way of /proc/self/fd. It
 * does nothing on a kernel without the feature.
 */
MUST_USE bool confine_stdin(void);
