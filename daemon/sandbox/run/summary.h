/* What a run was refused, as rules to add. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "policy/policy.h"

/* Adds lines that are safe for a terminal, or nothing. The run began at the wall time `since`. */
MUST_USE bool summary_write(struct buffer *out, const struct sandbox *sandbox,
                            const char *audit_folder, const char *run, int64_t since,
                            struct error *error);
