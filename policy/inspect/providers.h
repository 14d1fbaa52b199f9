/*
 * The hosts of the catalogue's model services. A plain rule for a request to one of them is not
 * checked for provider fetches, so keymoat does not suggest it.
 */
#pragma once

#include "policy/policy.h"

/*
 * The name of a service whose check a rule for this target would skip, or NULL. A target without a
 * method stands for its whole host. `sandbox` is one of the policy's, or NULL if it is not known.
 */
const char *providers_skipped_by_rule(const struct policy *policy, const struct sandbox *sandbox,
                                      const struct target *target);
