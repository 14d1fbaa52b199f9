/* Starts a command that the configuration names. */
#pragma once

#include "base/macros.h"

#include <stdbool.h>
#include <sys/types.h>

/*
 * It is looked up on PATH, has our environment, and leads a process group. It starts in /, since
 * our folder may be one that a sandbox writes, and many programs load code from where they start.
 * Its standard error could hold a secret, so that is /dev/null, as is an `input` or `output` of -1.
 * False with errno set.
 */
MUST_USE bool launch_command(const char *const *words, int input, int output, pid_t *pid);
