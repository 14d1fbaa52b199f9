#include "daemon/sandbox/mounts/overlayfs.h"

#include "base/memory.h"
#include "base/os/file.h"
#include "base/os/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/xattr.h>
#include <unistd.h>

/*
 * Without the index and xino features, the host may change the lower layer between mounts.
 * `volatile` spares each copy a wait for the disk, and the end of a run a sync of the whole file
 * system.
 */
#define OPTIONS "userxattr,index=off,xino=off"
#define WRITABLE_OPTIONS OPTIONS ",volatile"

bool overlayfs_is_whiteout(const struct stat *status)
{
	return S_ISCHR(status->st_mode) && status->st_rdev == 0;
}

bool overlayfs_examine(int folder, const char *name, struct overlayfs_file *file)
{
	SCOPED(fd_close) int fd = openat(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat *status = &file->status;
	char opaque = 0;

	*file = (struct overlayfs_file){0};
	if (fd < 0 || fstat(fd, status) < 0)
		return errno == ENOENT;
	if (!S_ISREG(status->st_mode) && !S_ISDIR(status->st_mode))
		return true;

	SCOPED(memory_release) char *path = memory_format("/proc/self/fd/%d", fd);
	mode_t needed = S_ISDIR(status->st_mode) ? S_IRWXU : S_IRUSR;
	if ((status->st_mode & needed) != needed) {
		status->st_mode |= needed;
		if (chmod(path, status->st_mode & ALLPERMS) < 0)
			return false;
	}
	if (S_ISREG(status->st_mode))
		file->was_copied_up = getxattr(path, "user.overlay.origin", NULL, 0) >= 0;
	else
		file->is_opaque = getxattr(path, "user.overlay.opaque", &opaque, 1) == 1 && opaque == 'y';
	return true;
}

int overlayfs_open_upper(const struct overlayfs *overlay, struct error *error)
{
	struct overlayfs_file upper;
	struct stat lower;
	int fd = -1;

	/* The sandbox sees the upper folder's mode as that of the root. */
	if (stat(overlay->lower, &lower) == 0 &&
	    (mkdir(overlay->upper, lower.st_mode & ACCESSPERMS) == 0 || errno == EEXIST) &&
	    overlayfs_examine(AT_FDCWD, overlay->upper, &upper))
		fd = open(overlay->upper, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		error_write_errno(error, "cannot open %s", overlay->upper);
	return fd;
}

enum shadow {
	SHADOW_NONE,
	SHADOW_COPY,    /* the upper layer has a file or folder of the same type */
	SHADOW_REPLACED /* it has another type there or above, or hides the path */
};

static enum shadow find_shadow(const struct overlayfs *overlay, int upper, const char *path)
{
	SCOPED(fd_close) int folder = fcntl(upper, F_DUPFD_CLOEXEC, 0);
	struct slice rest = slice_of(path + strlen(overlay->lower) + 1), part;
	struct overlayfs_file file;
	struct stat host;

	for (bool is_hidden = false;; is_hidden |= file.is_opaque) {
		bool is_last = !slice_cut(&rest, '/', &part);
		SCOPED(memory_release) char *name = slice_duplicate(part);

		if (!overlayfs_examine(folder, name, &file))
			return SHADOW_REPLACED;

		mode_t type = file.status.st_mode & S_IFMT;
		if (!type)
			return is_hidden ? SHADOW_REPLACED : SHADOW_NONE;
		if (is_last)
			return type != S_IFLNK && lstat(path, &host) == 0 && type == (host.st_mode & S_IFMT)
			           ? SHADOW_COPY
			           : SHADOW_REPLACED;

		int next = tree_open(folder, name, O_PATH | O_DIRECTORY);
		fd_close(&folder);
		folder = next;
	}
}

static bool is_below(const char *path, const char *folder)
{
	return view_is_within(path, folder) && strcmp(path, folder) != 0;
}

static bool adapt_view(const struct overlayfs *overlay, int upper, struct view *view,
                       struct error *error)
{
	const char **dropped = ARENA_NEW(&view->arena, const char *, view->entries.count + 1);
	const struct view_entry *entry;
	size_t count = 0;

	TABLE_EACH (entry, &view->entries) {
		bool is_other = entry->kind == VIEW_OTHER_FILE || entry->kind == VIEW_OTHER_FOLDER;

		if (is_other && is_below(entry->source, overlay->lower) &&
		    find_shadow(overlay, upper, entry->source) != SHADOW_NONE)
			return error_set(error, "the draft has changed %s, which keymoat needs", entry->source);
		if (!is_below(entry->path, overlay->lower) ||
		    find_shadow(overlay, upper, entry->path) != SHADOW_REPLACED)
			continue;
		if (view_entry_is_writable(entry) || entry->kind == VIEW_NAMED_READ)
			return error_set(error, "the draft has deleted or replaced %s", entry->path);
		dropped[count++] = entry->path;
	}
	while (count--)
		table_remove(&view->entries, slice_of(dropped[count]));
	return true;
}

/* A volatile mount leaves a mark in its work folder, which would refuse the next mount. */
static bool prepare_work(const struct overlayfs *overlay, struct error *error)
{
	if (!tree_remove(overlay->work, error) || !file_make_folders(overlay->work, 0700, error))
		return false;
	return setxattr(overlay->work, "user.keymoat", "", 0, 0) == 0 ||
	       error_set_errno(error, "a draft needs extended attributes in the state folder, %s",
	                       overlay->work);
}

bool overlayfs_prepare(const struct overlayfs *overlay, struct view *view, struct error *error)
{
	SCOPED(fd_close) int upper = overlayfs_open_upper(overlay, error);
	SCOPED(memory_release) char *real = realpath(overlay->upper, NULL);

	if (upper < 0)
		return false;
	if (!real || view_is_within(real, overlay->lower))
		return error_set(error, "%s cannot have drafts, because it contains the state folder",
		                 overlay->lower);
	return (!overlay->work || prepare_work(overlay, error)) &&
	       adapt_view(overlay, upper, view, error);
}

static bool write_proc(const char *path, const char *text)
{
	SCOPED(fd_close) int fd = open(path, O_WRONLY | O_CLOEXEC);

	return fd >= 0 && file_write_all(fd, slice_of(text));
}

static bool enter_namespaces(void)
{
	SCOPED(memory_release) char *users = memory_format("%u %u 1", geteuid(), geteuid());
	SCOPED(memory_release) char *groups = memory_format("%u %u 1", getegid(), getegid());

	return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
	       write_proc("/proc/self/setgroups", "deny") && write_proc("/proc/self/uid_map", users) &&
	       write_proc("/proc/self/gid_map", groups);
}

/* The folders are named by descriptors, since the options cannot quote every path. */
static bool mount_overlay(const struct overlayfs *overlay)
{
	const int flags = O_PATH | O_DIRECTORY | O_CLOEXEC;
	SCOPED(fd_close) int lower = open(overlay->lower, flags);
	SCOPED(fd_close) int upper = open(overlay->upper, flags);
	SCOPED(fd_close) int work = overlay->work ? open(overlay->work, flags) : -1;
	SCOPED(memory_release)
	char *options =
		overlay->work
			? memory_format(WRITABLE_OPTIONS ",lowerdir=/proc/self/fd/%d,upperdir=/proc/self/fd/%d,"
	                                         "workdir=/proc/self/fd/%d",
	                        lower, upper, work)
			: memory_format(OPTIONS ",lowerdir=/proc/self/fd/%d:/proc/self/fd/%d", upper, lower);

	return mount("overlay", overlay->lower, "overlay", MS_NOSUID | MS_NODEV, options) == 0;
}

bool overlayfs_enter(const struct overlayfs *overlays, size_t count, struct error *error)
{
	bool has_entered = false;

	for (size_t i = 0; i < count; i++) {
		if (!overlays[i].lower)
			continue;
		if (!has_entered && !(has_entered = enter_namespaces()))
			return error_set_errno(error, "cannot make a user namespace");
		if (!mount_overlay(&overlays[i]))
			return error_set_errno(error, "cannot mount overlayfs on %s", overlays[i].lower);
	}
	return true;
}
