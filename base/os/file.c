#include "base/os/file.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	MEBIBYTE = 1024 * 1024
};

void fd_close(int *fd)
{
	int kept_errno = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = kept_errno;
}

int fd_steal(int *fd)
{
	int stolen = *fd;

	*fd = -1;
	return stolen;
}

bool file_read_all(int fd, struct buffer *out)
{
	char chunk[16384];
	ssize_t count;

	while ((count = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof chunk))) > 0) {
		buffer_add(out, slice_make(chunk, (size_t)count));
		if (out->overflowed) {
			errno = EFBIG;
			break;
		}
	}
	explicit_bzero(chunk, sizeof chunk);
	return count == 0;
}

bool file_read(const char *path, struct buffer *out, struct error *error)
{
	/* Without O_NONBLOCK, opening a FIFO would wait for a writer. */
	SCOPED(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return error_set_errno(error, "cannot read %s", path);
	if (!S_ISREG(status.st_mode)) {
		errno = EINVAL;
		return error_set(error, "cannot read %s: it is not a regular file", path);
	}
	if (file_read_all(fd, out))
		return true;
	if (out->overflowed && out->limit % MEBIBYTE == 0)
		return error_set(error, "%s is larger than the limit of %zu MiB", path,
		                 out->limit / MEBIBYTE);
	if (out->overflowed)
		return error_set(error, "%s is larger than the limit of %zu bytes", path, out->limit);
	return error_set_errno(error, "cannot read %s", path);
}

bool file_write_all(int fd, struct slice bytes)
{
	while (bytes.length) {
		ssize_t count = TEMP_FAILURE_RETRY(write(fd, bytes.data, bytes.length));
		if (count < 0)
			return false;
		bytes = slice_skip(bytes, (size_t)count);
	}
	return true;
}

static bool sync_folder_of(const char *path)
{
	SCOPED(memory_release) char *copy = slice_duplicate(slice_of(path));
	SCOPED(fd_close) int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return folder >= 0 && fsync(folder) == 0;
}

bool file_replace(const char *path, struct slice contents, mode_t mode, struct error *error)
{
	SCOPED(memory_release) char *temporary = memory_format("%s.XXXXXX", path);
	SCOPED(fd_close) int fd = mkostemp(temporary, O_CLOEXEC);

	if (fd >= 0 && file_write_all(fd, contents) && fchmod(fd, mode) == 0 && fsync(fd) == 0 &&
	    rename(temporary, path) == 0 && sync_folder_of(path))
		return true;
	error_set_errno(error, "cannot write %s", path);
	if (fd >= 0)
		unlink(temporary);
	return false;
}

bool file_rename(const char *from, const char *to, struct error *error)
{
	return (rename(from, to) == 0 && sync_folder_of(to)) ||
	       error_set_errno(error, "cannot rename %s to %s", from, to);
}

int file_from_bytes(struct slice bytes)
{
	SCOPED(fd_close) int fd = memfd_create("keymoat", MFD_CLOEXEC);

	return fd >= 0 && file_write_all(fd, bytes) && lseek(fd, 0, SEEK_SET) == 0 ? fd_steal(&fd) : -1;
}

int file_create_shared(const char *name, size_t size, struct error *error)
{
	SCOPED(fd_close) int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd >= 0 && ftruncate(fd, (off_t)size) == 0 &&
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0)
		return fd_steal(&fd);
	error_write_errno(error, "cannot make shared memory");
	return -1;
}

bool file_make_folders(const char *path, mode_t mode, struct error *error)
{
	SCOPED(memory_release) char *partial = memory_format("%s/", path);

	for (char *slash = strchr(partial + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		if (mkdir(partial, mode) < 0 && errno != EEXIST)
			return error_set_errno(error, "cannot make the folder %s", partial);
		*slash = '/';
	}
	return true;
}
