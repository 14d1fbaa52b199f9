#include "daemon/sandbox/probe/writable.h"

#include "base/os/file.h"
#include "daemon/sandbox/mounts/layout.h"
#include "daemon/sandbox/mounts/mountinfo.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

static bool is_expected(const struct mount_line *mount)
{
	struct slice path = slice_of(mount->path);
	struct stat status;

	if (slice_is_listed(mount->type, "proc devpts mqueue") ||
	    strcmp(mount->path, LAYOUT_HOME) == 0 || view_is_within(mount->path, LAYOUT_GIT))
		return true;
	if (slice_is_listed(path, "/tmp /var/tmp /run /dev /dev/shm"))
		return slice_equal(mount->type, SLICE("tmpfs")) && strcmp(mount->root, "/") == 0;
	return slice_is_listed(path,
	                       "/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty") &&
	       stat(mount->path, &status) == 0 && S_ISCHR(status.st_mode);
}

/* A mount that a later one covers is still listed, but its path no longer leads to it. */
static bool is_reachable(const struct mount_line *mount)
{
	struct statx status;

	return statx(AT_FDCWD, mount->path, AT_NO_AUTOMOUNT, STATX_MNT_ID, &status) == 0 &&
	       status.stx_mnt_id == mount->id;
}

bool writable_find(void (*found)(const char *path, void *context), void *context,
                   struct error *error)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(SIZE_MAX / 2);
	SCOPED(arena_release) struct arena arena = {0};
	struct mount_line mount;
	struct statvfs status;

	if (!file_read("/proc/self/mountinfo", &text, error))
		return false;
	for (struct slice rest = buffer_slice(&text); mountinfo_next(&rest, &arena, &mount);)
		if (!is_expected(&mount) && is_reachable(&mount) &&
		    (statvfs(mount.path, &status) < 0 || !(status.f_flag & ST_RDONLY)))
			found(mount.path, context);
	return true;
}
