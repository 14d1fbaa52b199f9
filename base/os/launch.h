/* Starts a command that the configuration names. */
#pragma once

#include "base/macros.h"

#include <stdbool.h>
#include <sys/types.h>

/*
 * The command is looked up on PATH, inherits our environment, and leads a new process group. It
 * starts in /, because a sandbox may be able to write to our working folder, and many programs load
 * code from theirs. Its standard error goes to /dev/null, because it could contain a secret. An
 * `input` or `output` of -1 also means /dev/null. On failure, this returns false and sets errno.
 */
MUST_USE bool launch_command(const char *const *words, int input, int output, pid_t *pid);
