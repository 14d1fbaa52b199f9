/*
 * Restores a sandbox's masks while it runs. When the host replaces a file by renaming another over
 * it, as editors, git and secret rotation do, the kernel drops every mount on the old file.
 * Before the command starts, it also makes the mounts that bubblewrap cannot: those of
 * VIEW_FROZEN_LINK and VIEW_REPLACED.
 */
#pragma once

#include "base/error.h"
#include "daemon/io/loop.h"
#include "daemon/sandbox/mounts/view.h"

struct remasker {
	const struct view *view; /* after view_finish() */
	int mountns, inotify;
	int last_folder; /* inotify numbers the watched folders from 1 */
	struct watch watch;
	struct task task;
	bool failed; /* it stopped the loop, and the sandbox must end */

	/* May be set before remasker_open(). It is called when the host has replaced a masked file. */
	void (*restored)(void *context);
	void *context;
};

#define REMASKER_NONE ((struct remasker){.inotify = -1})

/* Borrows `view` and `mountns`. Call remasker_stop() before the loop closes, even on failure. */
MUST_USE bool remasker_open(struct remasker *remasker, struct view *view, int mountns,
                            struct error *error);

void remasker_stop(struct remasker *remasker);

/*
 * Blocks until the kernel has removed the inotify watches, which takes some milliseconds from
 * remasker_stop(). Call it as late as possible.
 */
void remasker_close(struct remasker *remasker);
