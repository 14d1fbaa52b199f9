#include "daemon/sandbox/mounts/remask.h"

#include "base/os/file.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_guard(const struct view_entry *entry)
{
	return entry->kind == VIEW_FROZEN || entry->kind == VIEW_FROZEN_LINK ||
	       entry->kind == VIEW_REPLACED || entry->kind == VIEW_HIDDEN ||
	       entry->kind == VIEW_FORBIDDEN;
}

/* Returns a detached mount: of the file itself if it is frozen, else an empty file or folder. */
static int open_cover(const struct view_entry *entry, int target, bool is_folder)
{
	const unsigned copy = OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH;

	if (entry->kind == VIEW_FROZEN || entry->kind == VIEW_FROZEN_LINK)
		return open_tree(target, "", copy);
	if (!is_folder)
		return open_tree(AT_FDCWD, "/dev/null", copy);

	SCOPED(fd_close) int empty = fsopen("tmpfs", FSOPEN_CLOEXEC);
	if (empty < 0 || fsconfig(empty, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return -1;
	return fsmount(empty, FSMOUNT_CLOEXEC, 0);
}

static bool attach(int cover, int target)
{
	struct mount_attr closed = {.attr_set = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV};

	return cover >= 0 && mount_setattr(cover, "", AT_EMPTY_PATH, &closed, sizeof closed) == 0 &&
	       move_mount(cover, "", target, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) ==
	           0;
}

/* Mounts the entry's source on the target, unless it is already there. */
static bool replace(const struct view_entry *entry, int target)
{
	struct stat wanted, present;

	if (lstat(entry->source, &wanted) < 0 || fstat(target, &present) < 0)
		return false;
	if (wanted.st_dev == present.st_dev && wanted.st_ino == present.st_ino)
		return true;

	SCOPED(fd_close)
	int cover = open_tree(AT_FDCWD, entry->source,
	                      OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_SYMLINK_NOFOLLOW);
	return attach(cover, target);
}

/* A file that cannot be replaced, as when the host has put a folder there, is masked. */
static bool remask_entry(const struct view_entry *entry)
{
	SCOPED(fd_close) int target = open(entry->path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct statx status;

	if (target < 0 || statx(target, "", AT_EMPTY_PATH, STATX_TYPE, &status) < 0)
		return errno == ENOENT;
	if ((entry->kind == VIEW_REPLACED && replace(entry, target)) ||
	    status.stx_attributes & STATX_ATTR_MOUNT_ROOT)
		return true;

	SCOPED(fd_close) int cover = open_cover(entry, target, S_ISDIR(status.stx_mode));
	return attach(cover, target);
}

/* This child stays outside the sandbox's PID namespace, so the sandbox cannot see it. */
static _Noreturn void remask_in_child(const struct remasker *remasker)
{
	int owner = ioctl(remasker->mountns, NS_GET_USERNS);
	bool entered = setns(owner, CLONE_NEWUSER) == 0 && setns(remasker->mountns, CLONE_NEWNS) == 0;
	const struct view_entry *entry;

	if (!entered) {
		notice("cannot enter the sandbox's mounts: %s", strerror(errno));
		_exit(EXIT_FAILURE);
	}
	/* ENOENT means that the file was replaced again, and another event will follow. */
	TABLE_EACH (entry, &remasker->view->entries) {
		if (is_guard(entry) && !remask_entry(entry) && errno != ENOENT) {
			notice("cannot mask %s again: %s", entry->path, strerror(errno));
			_exit(EXIT_FAILURE);
		}
	}
	_exit(EXIT_SUCCESS);
}

static bool remask_all(const struct remasker *remasker)
{
	pid_t child = fork();
	int status;

	if (child == 0)
		remask_in_child(remasker);
	return child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0;
}

static bool concerns_guard(const struct view *view, const struct inotify_event *event)
{
	const struct view_entry *entry;

	TABLE_EACH (entry, &view->entries)
		if (is_guard(entry) && event->len && strcmp(basename(entry->path), event->name) == 0)
			return true;
	return event->mask & IN_Q_OVERFLOW;
}

static void on_change(struct task *task)
{
	struct remasker *remasker = CONTAINER_OF(task, struct remasker, task);
	_Alignas(struct inotify_event) char events[16 * (sizeof(struct inotify_event) + NAME_MAX + 1)];
	ssize_t count = read(remasker->inotify, events, sizeof events);
	bool concerned = false;

	for (ssize_t at = 0; at < count;) {
		const struct inotify_event *event = (const void *)(events + at);
		concerned |= concerns_guard(remasker->view, event);
		at += (ssize_t)(sizeof *event + event->len);
	}
	if (concerned && !remask_all(remasker)) {
		remasker->failed = true;
		loop_stop();
	} else if (concerned && remasker->restored) {
		remasker->restored(remasker->context);
	}
}

static bool watch_folder(struct remasker *remasker, const char *path)
{
	int number = inotify_add_watch(remasker->inotify, path, IN_CREATE | IN_MOVED_TO);

	if (number > remasker->last_folder)
		remasker->last_folder = number;
	return number >= 0 || errno == ENOENT;
}

bool remasker_open(struct remasker *remasker, struct view *view, int mountns, struct error *error)
{
	const struct view_entry *entry;

	*remasker = (struct remasker){view,
	                              mountns,
	                              inotify_init1(IN_NONBLOCK | IN_CLOEXEC),
	                              .task.run = on_change,
	                              .restored = remasker->restored,
	                              .context = remasker->context};
	if (remasker->inotify < 0)
		return error_set_errno(
			error, "cannot watch the masked files; raise fs.inotify.max_user_instances");
	watch_start(&remasker->watch, remasker->inotify, EV_READ, &remasker->task);
	TABLE_EACH (entry, &view->entries)
		if (is_guard(entry) && !watch_folder(remasker, view_parent(view, entry->path)))
			return error_set_errno(error, "cannot watch the folder of %s, which is masked",
			                       entry->path);
	/* A file may have been replaced before the watches began, while secrets were fetched. */
	return remask_all(remasker) || error_set(error, "cannot check the sandbox's masks");
}

void remasker_stop(struct remasker *remasker)
{
	watch_stop(&remasker->watch);
	task_cancel(&remasker->task);
	while (remasker->last_folder)
		inotify_rm_watch(remasker->inotify, remasker->last_folder--);
}

void remasker_close(struct remasker *remasker)
{
	fd_close(&remasker->inotify);
}
