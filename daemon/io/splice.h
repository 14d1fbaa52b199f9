/*
 * Moves bytes between two streams without TLS inside the kernel, through one pipe for the whole
 * process. The pipe is empty after each pair of calls, so one tunnel's bytes cannot reach another.
 */
#pragma once

#include "daemon/io/stream.h"

/* Makes the pipe; call it before seccomp forbids that. Without a pipe, splice_read() returns 0. */
void splice_prepare(void);

/*
 * Moves the input of `from` into the pipe, unless either stream has buffered bytes that must go
 * first. Returns the count. If that is 0, use stream_fill(); otherwise call splice_write() next.
 */
MUST_USE size_t splice_read(struct stream *from, const struct stream *to);

/* Sends the first `count` of the `piped` bytes, and drops the rest. */
void splice_write(struct stream *to, size_t count, size_t piped);
