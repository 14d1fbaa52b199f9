/*
 * A child process outside the sandbox's cgroup, which kills the sandbox at its time limit or its
 * memory limit, and removes the cgroup. It does so even while `run` is stopped, or after `run` was
 * killed.
 */
#pragma once

#include "daemon/sandbox/limits/cgroup.h"
#include "policy/sandboxes/resource.h"

/* The zero value means that none runs. */
struct watchdog {
	pid_t pid;
	int channel;
};

/* Call it before the planned cgroup is created, so that there is no moment without a watchdog. */
MUST_USE bool watchdog_start(struct watchdog *watchdog, const struct cgroup *cgroup,
                             struct error *error);

struct watchdog_orders {
	pid_t bubblewrap; /* the kernel kills it if the watchdog dies */
	int init;         /* a pidfd of the sandbox's first process; borrowed */
	int alarm;        /* from usage_open_alarm(), or -1; borrowed */
	uint64_t timeout; /* from now, or 0 */
};

MUST_USE bool watchdog_watch(const struct watchdog *watchdog, const struct watchdog_orders *orders,
                             struct error *error);

/*
 * Waits until the sandbox and its cgroup are gone. Sets `*exceeded` to the resource whose limit
 * ended the sandbox, or to RESOURCE_COUNT. Returns false if the watchdog had died.
 */
MUST_USE bool watchdog_stop(struct watchdog *watchdog, enum resource *exceeded);
