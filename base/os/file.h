/*
 * Reads and writes whole files and descriptors. These functions block. A worker cannot open files.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <sys/types.h>

/* For SCOPED: closes the descriptor unless it is -1, sets it to -1, and preserves errno. */
void fd_close(int *fd);

/* Transfers ownership: returns the descriptor, and sets the variable to -1. */
MUST_USE int fd_steal(int *fd);

/* Adds a regular file's contents to `out`, or fails past its limit. On failure errno is set. */
MUST_USE bool file_read(const char *path, struct buffer *out, struct error *error);

/* Reads `fd` to its end. On failure errno says why, and is EFBIG past the buffer's limit. */
MUST_USE bool file_read_all(int fd, struct buffer *out);

MUST_USE bool file_write_all(int fd, struct slice bytes);

/* Creates or replaces a file, durably. A reader sees all of the old file or all of the new. */
MUST_USE bool file_replace(const char *path, struct slice contents, mode_t mode,
                           struct error *error);

/* Renames a file within its folder, durably. */
MUST_USE bool file_rename(const char *from, const char *to, struct error *error);

/* Returns a memfd that holds `bytes`, positioned at its start. */
MUST_USE int file_from_bytes(struct slice bytes);

/* Creates a memfd of `size` zero bytes, sealed so that its size cannot change. */
MUST_USE int file_create_shared(const char *name, size_t size, struct error *error);

/* Like `mkdir -p`, with `mode` for each folder that it creates. */
MUST_USE bool file_make_folders(const char *path, mode_t mode, struct error *error);
