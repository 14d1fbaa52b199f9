/* Works in a tree of folders that a sandbox has written. Nothing here follows a link. */
#pragma once

#include "base/error.h"

#include <dirent.h>
#include <sys/types.h>

/* Like openat() with O_CLOEXEC, but fails if the path crosses a link or leaves `folder`. */
MUST_USE int tree_open(int folder, const char *path, int flags);

/* Starts to list an open folder. Close the result with closedir(). */
MUST_USE DIR *tree_list(int folder);

/* Like fchmodat(), but fails on a link. */
MUST_USE bool tree_set_mode(int folder, const char *name, mode_t mode);

/* Deletes a folder with all that it contains, whatever its depth and modes. It may be missing. */
MUST_USE bool tree_remove(const char *path, struct error *error);
