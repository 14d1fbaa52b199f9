/* Applies the project's trusted .keymoat.yaml to a run. */
#pragma once

#include "base/buffer.h"
#include "daemon/state/project_store.h"
#include "policy/policy.h"

/*
 * Adds the trusted copy to the overlay, and says so if the file differs from it. If there is no
 * such copy, it fails only if `is_required`.
 */
MUST_USE bool run_project_add(const struct project *project, bool is_required,
                              struct buffer *overlay, struct error *error);

/* Refuses a path in that file which a link leads out of the project. */
MUST_USE bool run_project_check_paths(const struct project *project, const struct policy *policy,
                                      struct error *error);
