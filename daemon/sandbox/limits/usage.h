/* Reads what the processes of a cgroup have used, and whether they ran out of memory. */
#pragma once

#include "daemon/sandbox/limits/cgroup.h"

/* A figure is 0 where its controller is missing. */
struct usage {
	uint64_t peak_memory; /* in bytes */
	uint64_t cpu_time;    /* in microseconds */
	uint64_t refused_forks;
};

struct usage usage_read(const struct cgroup *cgroup);

/* Returns a descriptor that signals usage_alarm_event() when memory may have run out, or -1. */
MUST_USE int usage_open_alarm(const struct cgroup *cgroup, struct error *error);
short usage_alarm_event(const struct cgroup *cgroup);

/* Whether the cgroup ran out of memory at its own limit. Resets `alarm`, which may be -1. */
bool usage_exceeded_memory(const struct cgroup *cgroup, int alarm);
