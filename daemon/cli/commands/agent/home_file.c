#include "daemon/cli/commands/agent/home_file.h"

#include "base/memory.h"
#include "base/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

struct home_file home_file_open(const char *home, const char *path)
{
	struct slice rest = slice_of(path), part;
	int folder = open(home, O_PATH | O_DIRECTORY | O_CLOEXEC);

	while (folder >= 0 && slice_cut(&rest, '/', &part)) {
		SCOPED(fd_close) int above = folder;
		SCOPED(memory_release) char *name = slice_duplicate(part);

		(void)!mkdirat(above, name, 0700);
		folder = openat(above, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	}
	return (struct home_file){folder, basename(path)};
}

void home_file_close(struct home_file *file)
{
	fd_close(&file->folder);
}

bool home_file_read(const struct home_file *file, struct buffer *out)
{
	SCOPED(fd_close)
	int fd = openat(file->folder, file->name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status;

	return fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && file_read_all(fd, out);
}

bool home_file_write(const struct home_file *file, struct slice contents,
                     const struct stat *original)
{
	SCOPED(memory_release) char *draft = memory_format(".keymoat-%d", (int)getpid());

	if (file->folder < 0)
		return false;
	unlinkat(file->folder, draft, 0);

	SCOPED(fd_close)
	int fd = openat(file->folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
	                0600 | (original ? original->st_mode & S_IXUSR : 0));
	if (fd >= 0 && file_write_all(fd, contents) &&
	    (!original ||
	     futimens(fd, (struct timespec[]){original->st_atim, original->st_mtim}) == 0) &&
	    renameat(file->folder, draft, file->folder, file->name) == 0)
		return true;

	int cause = errno;
	unlinkat(file->folder, draft, 0);
	errno = cause;
	return false;
}

bool home_file_is_copy_of(const struct home_file *file, const struct stat *original)
{
	struct stat status;

	/* Nix gives every file the time 1, which says nothing of its contents. */
	return fstatat(file->folder, file->name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	       status.st_size == original->st_size && original->st_mtim.tv_sec > 1 &&
	       status.st_mtim.tv_sec == original->st_mtim.tv_sec &&
	       status.st_mtim.tv_nsec == original->st_mtim.tv_nsec &&
	       (status.st_mode & S_IXUSR) == (original->st_mode & S_IXUSR);
}
