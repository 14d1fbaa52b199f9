/* Parses the kernel's list of a process's mounts. See proc_pid_mountinfo(5). */
#pragma once

#include "base/arena.h"

#include <stdint.h>

struct mount_line {
	uint64_t id;
	const char *root; /* the folder of the file system that the mount shows */
	const char *path;
	struct slice type, options; /* the file system's; they point into the text */
};

/* Takes the next well-formed line from `*rest`. Returns false at the end. */
MUST_USE bool mountinfo_next(struct slice *rest, struct arena *arena, struct mount_line *mount);
