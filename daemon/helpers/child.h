/*
 * Starts this program again as a child, so that the child's memory holds nothing of the
 * keeper's.
 */
#pragma once

#include "base/error.h"
#include "daemon/io/channel.h"

#include <sys/types.h>

/* The child gets a clean environment, our standard error, and the other end of `*channel`. */
MUST_USE bool child_start(const char *role, pid_t *pid, int *channel, struct error *error);

/* A helper process of which at most one runs. The zero value means that none does. */
struct child {
	pid_t pid;
	struct channel channel;
};

/* Starts the helper unless it is running. When its channel ends, call child_kill(). */
MUST_USE bool child_ensure(struct child *child, const char *role, const struct channel_owner *owner,
                           struct error *error);

/* This and child_finish() wait until the helper has exited, and do nothing if none is running. */
void child_kill(struct child *child);

/* Sends the queued messages, for at most `timeout`, and lets the helper finish its work. */
void child_finish(struct child *child, int64_t timeout);
