/* Summarizes the calls that were refused during a run, and suggests rules to allow them. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "policy/policy.h"

/*
 * Adds lines that are safe for a terminal, if any call was refused or a forwarded port had no
 * server. `since` is the wall-clock time at which the run began.
 */
MUST_USE bool summary_write(struct buffer *out, const struct sandbox *sandbox,
                            const char *audit_folder, const char *run, int64_t since,
                            struct error *error);
