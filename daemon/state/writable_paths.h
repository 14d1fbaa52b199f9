/*
 * Remembers each file and folder that a sandbox has been able to write. A later run, also of
 * another project, must not take what it finds there as the user's.
 */
#pragma once

#include "daemon/state/project_store.h"

/* `path` is absolute and free of links. Call this before the sandbox starts. */
MUST_USE bool writable_paths_add(const char *state, const char *path, struct error *error);

/* Returns the deepest such path at or above `path`, or NULL. */
MUST_USE const char *writable_paths_find(const char *state, const char *path, struct arena *arena);
