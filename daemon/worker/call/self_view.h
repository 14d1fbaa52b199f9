/* What keymoat.internal tells a sandbox of itself: no other sandbox, no secret and no file's name.
 */
#pragma once

#include "daemon/worker/core/tenant.h"

/* One JSON object: its rules, grants, limits and last refusals. */
void self_view_write(struct buffer *out, const struct tenant *tenant);
