/*
 * Reads and writes files in a sandbox's home, from the host. The sandbox may have put a link
 * anywhere in it, so these follow none.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <sys/stat.h>

struct home_file {
	int folder;       /* -1 if it could not be opened, and errno then says why */
	const char *name; /* points into the path */
};

/* Opens the folder of `path`, which is relative to `home`, and creates it if it is missing. */
MUST_USE struct home_file home_file_open(const char *home, const char *path);
void home_file_close(struct home_file *file);

/* Adds the contents to `out`. Returns false unless it is a regular file within the limit. */
MUST_USE bool home_file_read(const struct home_file *file, struct buffer *out);

/*
 * Replaces the file at once. With `original`, it takes that file's time and whether it can be run.
 * On failure errno is set.
 */
MUST_USE bool home_file_write(const struct home_file *file, struct slice contents,
                              const struct stat *original);

/* Whether the file has the time and mode that home_file_write() would give it. */
bool home_file_is_copy_of(const struct home_file *file, const struct stat *original);
