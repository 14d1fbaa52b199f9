/* Checks that a run's sandbox cannot change the `decider`, which runs on the host and judges it. */
#pragma once

#include "base/error.h"
#include "daemon/sandbox/mounts/view.h"
#include "policy/policy.h"

/*
 * Fails if the sandbox can write the program, its interpreter, or a path among its arguments, or if
 * an earlier one could. To make them read-only would not do, because programs load code from beside
 * themselves.
 */
MUST_USE bool run_decider_check(const struct view *view, const char *state,
                                struct word_list command, struct error *error);
