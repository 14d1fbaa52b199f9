/* Checks that a sandbox's tunnels do not bypass its other rules. */
#pragma once

#include "policy/file/loader.h"

/* Fails if a tunnel would hide calls from a secret's rule, or from a rule on methods or paths. */
MUST_USE bool tunnels_check(struct loader *loader, const struct sandbox *sandbox);
