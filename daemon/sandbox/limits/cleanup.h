/* Removes the cgroups of sandboxes. */
#pragma once

#include "daemon/sandbox/limits/cgroup.h"

/* Kills whatever is left in the cgroup, and removes those of its folders that exist. */
void cleanup_remove(const struct cgroup *cgroup);

/* Removes the empty cgroups beside this one that a run left when its watchdog was killed too. */
void cleanup_abandoned(const struct cgroup *cgroup);
