/*
 * Writes the description of a sandbox that keymoat.internal gives to that sandbox. It never names
 * another sandbox, a secret or a file.
 */
#pragma once

#include "daemon/worker/core/tenant.h"

/* Writes one JSON object with the sandbox's rules, grants, limits and latest refusals. */
void self_view_write(struct buffer *out, const struct tenant *tenant);
