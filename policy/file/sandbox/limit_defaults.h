/* Fills in the budgets of a sandbox that are not set yet. */
#pragma once

#include "policy/sandboxes/limits.h"

void limits_inherit(struct limits *limits, const struct limits *from);
struct limits limits_with_defaults(struct limits limits);
