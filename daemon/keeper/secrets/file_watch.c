#include "daemon/keeper/secrets/file_watch.h"

#include "base/memory.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "base/reader.h"

#include <event2/event.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

/* A writer that keeps the file open is taken to have finished after this long. */
#define WRITER_PAUSE (3 * SECOND)

/* Kubernetes updates a volume by swapping this link, which is in the same folder as the files. */
#define KUBERNETES_LINK "..data"

enum {
	FILE_EVENTS = IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_MOVE_SELF | IN_DELETE_SELF,
	FOLDER_EVENTS = IN_MODIFY | IN_CLOSE_WRITE | IN_CREATE | IN_MOVED_TO | IN_ONLYDIR,
	READS_MAX = 16, /* in one turn, so that a busy folder cannot stall the keeper */
};

static bool concerns(const struct watched_file *file, int watch, struct slice name)
{
	if (watch == file->of_folder)
		return slice_equal(name, slice_of(strrchr(file->path, '/') + 1)) ||
		       slice_equal(name, SLICE(KUBERNETES_LINK));
	return watch == file->of_file;
}

static void note_event(struct file_watch *file_watch, const struct inotify_event *event,
                       struct slice name)
{
	LIST_EACH (file, struct watched_file, link, &file_watch->files) {
		if (!concerns(file, event->wd, name))
			continue;
		if (event->mask & IN_MODIFY)
			file->busy_until = loop_now() + WRITER_PAUSE;
		else
			task_schedule(file->changed);
		if (event->mask & (IN_CLOSE_WRITE | IN_MOVED_TO))
			file->busy_until = 0;
	}
}

static void read_events(struct file_watch *file_watch)
{
	char bytes[4096];
	struct inotify_event event;
	ssize_t count;

	for (int i = 0; i < READS_MAX && (count = read(file_watch->fd, bytes, sizeof bytes)) > 0; i++) {
		for (struct reader reader = reader_of(slice_make(bytes, (size_t)count));
		     reader.rest.length && !reader.failed;) {
			reader_copy(&reader, &event, sizeof event);
			struct slice padded = reader_bytes(&reader, event.len), name;
			slice_cut(&padded, '\0', &name);
			note_event(file_watch, &event, name);
		}
	}
}

static void on_readable(struct task *task)
{
	read_events(CONTAINER_OF(task, struct file_watch, task));
}

void file_watch_add(struct file_watch *file_watch, struct watched_file *file, char *path,
                    struct task *changed)
{
	*file = (struct watched_file){.of_file = -1, .of_folder = -1, .changed = changed};
	file->path = path;
	list_append(&file_watch->files, &file->link);
	if (file_watch->open || (file_watch->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) < 0)
		return;
	file_watch->open = true;
	file_watch->task.run = on_readable;
	watch_start(&file_watch->watch, file_watch->fd, EV_READ, &file_watch->task);
}

/* Files in one folder share its watch, so the watch is removed only when no file uses it. */
static void move_watch(struct file_watch *file_watch, int *watch, int next)
{
	int left = *watch;

	*watch = next;
	if (left < 0 || left == next)
		return;
	LIST_EACH (file, struct watched_file, link, &file_watch->files)
		if (file->of_file == left || file->of_folder == left)
			return;
	inotify_rm_watch(file_watch->fd, left);
}

void file_watch_follow(struct file_watch *file_watch, struct watched_file *file)
{
	if (!file_watch->open || !file->path)
		return;

	SCOPED(memory_release) char *copy = slice_duplicate(slice_of(file->path));
	move_watch(file_watch, &file->of_folder,
	           inotify_add_watch(file_watch->fd, dirname(copy), FOLDER_EVENTS | IN_MASK_ADD));
	move_watch(file_watch, &file->of_file,
	           inotify_add_watch(file_watch->fd, file->path, FILE_EVENTS | IN_MASK_ADD));
}

bool file_watch_is_busy(struct file_watch *file_watch, const struct watched_file *file)
{
	if (file_watch->open)
		read_events(file_watch);
	return loop_now() < file->busy_until;
}

void file_watch_remove(struct file_watch *file_watch, struct watched_file *file)
{
	if (!file->path)
		return;
	list_remove(&file->link);
	move_watch(file_watch, &file->of_file, -1);
	move_watch(file_watch, &file->of_folder, -1);
	free(STEAL(file->path));
}

void file_watch_release(struct file_watch *file_watch)
{
	watch_stop(&file_watch->watch);
	task_cancel(&file_watch->task);
	if (file_watch->open)
		fd_close(&file_watch->fd);
	file_watch->open = false;
}
