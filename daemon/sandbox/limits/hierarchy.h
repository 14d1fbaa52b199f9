/* Finds the cgroups that this process is in, and reads and writes the files of a cgroup. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#include <stdint.h>

enum controller {
	CONTROLLER_MEMORY,
	CONTROLLER_PIDS,
	CONTROLLER_CPU,
	CONTROLLER_CPUACCT, /* only in v1; every cgroup of v2 counts its CPU time */
	CONTROLLER_COUNT
};

const char *controller_name(enum controller controller);

/* In v2 all controllers share one hierarchy. In v1 each may have its own. */
struct hierarchies {
	bool is_v2;
	struct {
		const char *mount;
		const char *own; /* our cgroup's folder, at or below `mount`; NULL if it is not in sight */
	} of[CONTROLLER_COUNT];
};

/* Takes the texts of /proc/self/cgroup and /proc/self/mountinfo. The arena owns the strings. */
struct hierarchies hierarchies_parse(struct slice cgroups, struct slice mounts,
                                     struct arena *arena);

/* The same for this process. What cannot be read is not in sight. */
struct hierarchies hierarchies_find(struct arena *arena);

/* Returns the file's contents, or nothing if it cannot be read. */
struct slice cgroup_file_read(const char *folder, const char *name, struct arena *arena);

/* Reads the number after `key`, or with NULL the file's first word. "max" is not a number. */
MUST_USE bool cgroup_file_number(const char *folder, const char *name, const char *key,
                                 uint64_t *number);

/* On failure errno is set too. */
MUST_USE bool cgroup_file_write(const char *folder, const char *name, const char *text,
                                struct error *error);
