/*
 * The cgroup of one sandbox. In v2 it is one folder, and in v1 one folder in each hierarchy.
 * Call the functions in the order listed.
 */
#pragma once

#include "daemon/sandbox/limits/hierarchy.h"

#include <sys/types.h>

/* The name of each folder is this and 16 hexadecimal digits. */
#define CGROUP_PREFIX "keymoat-"

/* The zero value is no cgroup: processes start outside any, and nothing is measured. */
struct cgroup {
	struct arena arena;
	bool is_v2;
	struct cgroup_part {
		const char *mount, *parent;
		const char *folder;  /* NULL if the controller cannot be used */
		const char *failure; /* then why not, with the remedy */
		bool is_first;       /* no earlier part has the same folder */
		bool is_open;
		int fd; /* the folder, locked to show that it is in use */
	} parts[CONTROLLER_COUNT];
};

/* Chooses the folders, and makes none. It may move this process: see delegation.h. */
void cgroup_plan(struct cgroup *cgroup, const bool wanted[CONTROLLER_COUNT]);

/* Makes the folders. A controller for which that fails gets its `failure`. */
void cgroup_create(struct cgroup *cgroup);

/* The limit on memory includes swap. `thousandths` are those of one CPU. */
MUST_USE bool cgroup_limit_memory(struct cgroup *cgroup, uint64_t bytes, struct error *error);
MUST_USE bool cgroup_limit_processes(struct cgroup *cgroup, uint64_t count, struct error *error);
MUST_USE bool cgroup_limit_cpus(struct cgroup *cgroup, uint64_t thousandths, struct error *error);

/* Like fork(), but it returns in the child only inside the cgroup. The child must soon execute. */
pid_t cgroup_fork(const struct cgroup *cgroup);

void cgroup_release(struct cgroup *cgroup);
