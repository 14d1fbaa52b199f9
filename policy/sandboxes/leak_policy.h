/* What a sandbox's `leaks` and `exempt` mean, together with those of its ancestors. */
#pragma once

#include "policy/sandboxes/sandbox.h"

/* The strictest mode of the sandbox and its ancestors. */
enum leaks_mode sandbox_leaks(const struct sandbox *sandbox);

/* Whether each sandbox that sets that mode exempts this secret's name or fingerprint. */
bool sandbox_exempts(const struct sandbox *sandbox, struct slice name);
