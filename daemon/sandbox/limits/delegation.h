/*
 * Finds a cgroup of v2 below which this user may make cgroups that have controllers.
 *
 * Except at the root, a cgroup that holds a process cannot pass controllers on. So the cgroup that
 * is wanted is the parent of ours, if that is delegated to us. Otherwise systemd is asked for a
 * delegated scope, and this process moves into a child of that scope, where later calls find it.
 */
#pragma once

#include "daemon/sandbox/limits/hierarchy.h"

/* `own` is the folder of our cgroup. Returns a folder, or NULL with the remedy in the error. */
MUST_USE const char *delegation_find(const char *mount, const char *own, struct arena *arena,
                                     struct error *error);

/* Passes a controller on to the children of `folder`, unless that is already so. */
MUST_USE bool delegation_enable(const char *folder, enum controller controller,
                                struct error *error);
