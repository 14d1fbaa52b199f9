/* Warns about content rules and `packages` sections that do not cover what they seem to. */
#pragma once

#include "policy/warn/warn_rule.h"

void sandbox_warn_content(const struct sandbox *sandbox, warning_callback *callback, void *context);

/* Warns about each item of `require` that never applies, as after a typing error in its `call`. */
void policy_warn_require(const struct policy *policy, warning_callback *callback, void *context);
