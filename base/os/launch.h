/* Starts a command on the host. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <sys/types.h>

/*
 * The command is looked up on PATH, inherits our environment, and leads a new process group. It
 * starts in /, because a sandbox may be able to write to our working folder, and many programs load
 * code from theirs. Its standard error goes to /dev/null, because it could contain a secret. An
 * `input` or `output` of -1 also means /dev/null. On failure, this returns false and sets errno.
 */
MUST_USE bool launch_command(const char *const *words, int input, int output, pid_t *pid);

/*
 * Starts a command in the same way, waits for it, and adds what it prints to `output`, which may be
 * NULL. `errors` is its standard error, or -1. With a `timeout`, its process group is killed when
 * it ends or the time is up. With 0, it stays in our group, so that Ctrl-C reaches it.
 *
 * Returns the status as a shell would, or -1 and sets errno: ETIMEDOUT for the time, and EFBIG for
 * the buffer's limit.
 */
MUST_USE int launch_run(const char *const *words, int input, struct buffer *output, int errors,
                        int64_t timeout);

/*
 * Like launch_run() without a timeout, for a command whose errors hold no secret. Unless the status
 * is 0, it sets the error.
 */
MUST_USE int launch_and_wait(const char *const *words, int input, struct buffer *output,
                             struct error *error);

/* Sets the error to the first line in the file `errors`, or to the status, and returns false. */
bool launch_explain(int errors, int status, struct error *error);
