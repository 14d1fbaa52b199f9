/*
 * Tells at once when a file may have changed, and when it is being written. It can miss a change,
 * on a network mount or without a free inotify instance, so its user also polls.
 */
#pragma once

#include "daemon/io/loop.h"

/* The zero lookout is ready. */
struct lookout {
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
	int64_t busy_until;     /* steady */
	struct task *changed;
};

/* Takes over `path`. */
void lookout_add(struct lookout *lookout, struct watched_file *file, char *path,
                 struct task *changed);

/* Also takes the zero file. */
void lookout_remove(struct lookout *lookout, struct watched_file *file);

/* Moves the watches to whatever the path leads to now. Call it before reading. */
void lookout_follow(struct lookout *lookout, struct watched_file *file);

/* Whether someone has just written to the file and not closed it. Ask after reading. */
MUST_USE bool lookout_is_busy(struct lookout *lookout, const struct watched_file *file);

void lookout_release(struct lookout *lookout);
