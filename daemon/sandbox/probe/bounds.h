/* Finds the limits that the kernel puts on this process. It only reads them, and tries none. */
#pragma once

#include "policy/sandboxes/resource.h"

/* Returns 0 if no limit is in sight, or if this process could raise the one that is. */
uint64_t bounds_find(enum resource resource);
