/* Lists the mounts through which this process could change files that outlast it. */
#pragma once

#include "base/error.h"

/*
 * Calls `found` once for each mount that is not read-only, whoever owns its files. It leaves out
 * the kernel's own file systems, the usual devices, the scratch folders, and the home and the
 * copies for git that `run` gives. It writes nothing.
 */
MUST_USE bool writable_find(void (*found)(const char *path, void *context), void *context,
                            struct error *error);
