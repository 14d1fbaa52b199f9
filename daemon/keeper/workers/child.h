/*
 * Starts this program again as a child, so that the child's memory holds nothing of the
 * keeper's.
 */
#pragma once

#include "base/error.h"
#include "daemon/io/channel.h"

#include <sys/types.h>

/* The child has a clean environment, standard error, and the other end of `*channel`. */
MUST_USE bool child_start(const char *role, pid_t *pid, int *channel, struct error *error);

/* A helper of which at most one runs. The zero value is none. */
struct child {
	pid_t pid;
	struct channel channel;
};

/* Starts it, unless it runs. When its channel ends, the owner must call child_kill(). */
MUST_USE bool child_ensure(struct child *child, const char *role, const struct channel_owner *owner,
                           struct error *error);

/* Both wait until it has ended, and do nothing if none runs. */
void child_kill(struct child *child);

/* Lets it finish its work, of which what is still queued has `patience` to be sent. */
void child_finish(struct child *child, int64_t timeout);
