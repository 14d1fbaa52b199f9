#include "base/os/tree.h"

#include "base/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int tree_open(int folder, const char *path, int flags)
{
	struct open_how how = {.flags = (unsigned)(flags | O_CLOEXEC),
	                       .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS};

	return (int)syscall(SYS_openat2, folder, path, &how, sizeof how);
}

DIR *tree_list(int folder)
{
	int fd = tree_open(folder, ".", O_RDONLY | O_DIRECTORY);
	DIR *entries = fd < 0 ? NULL : fdopendir(fd);

	if (!entries)
		fd_close(&fd);
	return entries;
}

bool tree_set_mode(int folder, const char *name, mode_t mode)
{
	return fchmodat(folder, name, mode, AT_SYMLINK_NOFOLLOW) == 0;
}

/* Deletes entries until it meets a folder that is not empty, and then opens that in `*inner`. */
static bool remove_entries(int folder, int *inner)
{
	DIR *entries = tree_list(folder);
	bool has_failed = false;

	if (!entries)
		return false;
	for (const struct dirent *entry; !has_failed && *inner < 0 && (entry = readdir(entries));) {
		const char *name = entry->d_name;

		if (slice_is_listed(slice_of(name), ". ..") || unlinkat(folder, name, 0) == 0 ||
		    (errno == EISDIR && unlinkat(folder, name, AT_REMOVEDIR) == 0))
			continue;
		if (errno == ENOTEMPTY && tree_set_mode(folder, name, S_IRWXU))
			*inner = tree_open(folder, name, O_PATH | O_DIRECTORY);
		has_failed = *inner < 0;
	}
	closedir(entries);
	return !has_failed;
}

/* It keeps one folder open and climbs back through "..", so no depth runs out of descriptors. */
bool tree_remove(const char *path, struct error *error)
{
	SCOPED(fd_close) int folder = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (folder < 0 && errno == ENOENT)
		return true;
	for (size_t depth = 1; depth;) {
		int next = -1;

		if (folder < 0 || !remove_entries(folder, &next))
			return error_set_errno(error, "cannot delete %s", path);
		if (next >= 0)
			depth++;
		else if (--depth)
			next = openat(folder, "..", O_PATH | O_DIRECTORY | O_CLOEXEC);
		fd_close(&folder);
		folder = next;
	}
	return rmdir(path) == 0 || error_set_errno(error, "cannot delete %s", path);
}
