/* Warns about content rules and `packages` sections that do not cover what they seem to. */
#pragma once

#include "policy/warn/warn_rule.h"

void sandbox_warn_content(const struct sandbox *sandbox, warning_callback *callback, void *context);
