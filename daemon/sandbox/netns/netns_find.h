/* Where a running sandbox lives: its network namespace, and the process that stands for it. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <sys/types.h>

struct quarters {
	int netns;
	uint64_t inode; /* of `netns`, which is never our own */
	pid_t pid;      /* 0 if it was found by a path */
	int pidfd;      /* then -1 */
};

#define QUARTERS_NONE ((struct quarters){.netns = -1, .pidfd = -1})

/* Each fills QUARTERS_NONE. Release it even after a failure. */
MUST_USE bool quarters_of_path(struct quarters *quarters, const char *path, struct error *error);
MUST_USE bool quarters_of_process(struct quarters *quarters, pid_t pid, struct error *error);

/* Asks `podman` and `docker`, as found on PATH. Exactly one container must run under that name. */
MUST_USE bool quarters_of_container(struct quarters *quarters, const char *name,
                                    struct error *error);

void quarters_release(struct quarters *quarters);
