/* Whole files and descriptors. These calls block, and a worker can open nothing. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <sys/types.h>

/* For SCOPED: closes the descriptor unless it is -1, sets it to -1, and keeps errno. */
void fd_close(int *fd);

/* Hands a descriptor over: yields it, and leaves -1 in the variable. */
MUST_USE int fd_steal(int *fd);

/* Adds a regular file to `out`. A file over the buffer's limit is an error. It keeps errno. */
MUST_USE bool file_read(const char *path, struct buffer *out, struct error *error);

/* Adds all that `fd` has left. On failure errno says why: EFBIG past the buffer's limit. */
MUST_USE bool file_read_all(int fd, struct buffer *out);

MUST_USE bool file_write_all(int fd, struct slice bytes);

/* Creates or replaces a file, durably. A reader sees all of the old file or all of the new. */
MUST_USE bool file_replace(const char *path, struct slice contents, mode_t mode,
                           struct error *error);

/* Renames a file within its folder, durably. */
MUST_USE bool file_rename(const char *from, const char *to, struct error *error);

/* A memory file of zeros, whose size nobody can change. */
MUST_USE int file_create_shared(const char *name, size_t size, struct error *error);

/* As `mkdir -p`, with `mode` for each folder that it makes. */
MUST_USE bool file_make_folders(const char *path, mode_t mode, struct error *error);
