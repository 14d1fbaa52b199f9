/* What is valid in a policy but probably not meant. Not for workers: libpsl may open a file. */
#pragma once

#include "policy/warn/warn_rule.h"

/* Gives the warnings of policy_warn_rules() and more. Makes every call before it returns. */
void policy_warn(const struct policy *policy, warning_callback *callback, void *context);
