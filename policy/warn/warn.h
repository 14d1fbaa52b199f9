/*
 * Warns about settings that are valid but probably not intended. Workers must not call this,
 * because libpsl may open a file.
 */
#pragma once

#include "policy/warn/warn_rule.h"

/* Reports all warnings, with those of policy_warn_rules(). Callbacks run before it returns. */
void policy_warn(const struct policy *policy, warning_callback *callback, void *context);
