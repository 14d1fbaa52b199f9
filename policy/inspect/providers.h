/*
 * Recognises the hosts of the catalogue's model services. A request that a plain rule allows there
 * is not checked for provider fetches, so keymoat does not suggest such a rule.
 */
#pragma once

#include "policy/policy.h"

/*
 * The name of a service whose check a rule for this target would skip, or NULL. A target without a
 * method stands for its whole host. `sandbox` is one of the policy's, or NULL if it is not known.
 */
const char *providers_skipped_by_rule(const struct policy *policy, const struct sandbox *sandbox,
                                      const struct target *target);

/* Whether the target is a route of a model, or on a host of one. */
bool providers_is_model(const struct sandbox *sandbox, const struct target *target);
