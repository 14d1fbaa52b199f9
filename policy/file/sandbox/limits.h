/* Reads the `limits` key of a sandbox. */
#pragma once

#include "policy/file/sandbox/extends.h"

/* Reads the budgets into the builder's limits, and the limits of a run into its settings. */
MUST_USE bool limits_read(struct loader *loader, const struct node *value,
                          struct sandbox_builder *builder);
