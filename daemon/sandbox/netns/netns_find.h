/* Finds the network namespace of a running sandbox, by path, process or container name. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <sys/types.h>

struct netns_target {
	int netns;
	uint64_t inode; /* of `netns`, which is never our own */
	pid_t pid;      /* 0 if it was found by a path */
	int pidfd;      /* -1 if it was found by a path */
};

#define NETNS_TARGET_NONE ((struct netns_target){.netns = -1, .pidfd = -1})

/* Each of these needs `target` to start as NETNS_TARGET_NONE. Release it even after a failure. */
MUST_USE bool netns_target_of_path(struct netns_target *target, const char *path,
                                   struct error *error);
MUST_USE bool netns_target_of_process(struct netns_target *target, pid_t pid, struct error *error);

/* Asks `podman` and `docker`, as found on PATH. Exactly one container must run under that name. */
MUST_USE bool netns_target_of_container(struct netns_target *target, const char *name,
                                        struct error *error);

void netns_target_release(struct netns_target *target);
