/*
 * Watches files with inotify, to tell when one may have changed and when one is being written. It
 * can miss a change, on a network mount or when no inotify instance is free, so callers also poll.
 */
#pragma once

#include "daemon/io/loop.h"

/* The zero value is ready. */
struct file_watch {
	bool open;
	int fd;
	struct watch watch;
	struct task task;
	struct list files;
};

struct watched_file {
	struct link link;
	char *path;
	int of_file, of_folder; /* inotify's watches */
	int64_t busy_until;     /* by the steady clock */
	struct task *changed;
};

/* Takes over `path`. */
void file_watch_add(struct file_watch *file_watch, struct watched_file *file, char *path,
                    struct task *changed);

/* Does nothing to a zeroed file that was never added. */
void file_watch_remove(struct file_watch *file_watch, struct watched_file *file);

/* Moves the watches to whatever the path leads to now. Call it before reading. */
void file_watch_follow(struct file_watch *file_watch, struct watched_file *file);

/* Whether someone has just written to the file and not closed it. Ask after reading. */
MUST_USE bool file_watch_is_busy(struct file_watch *file_watch, const struct watched_file *file);

void file_watch_release(struct file_watch *file_watch);
