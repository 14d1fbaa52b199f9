/*
 * When the host replaces a file by renaming another over it, as editors, git and secret rotation
 * do, the kernel drops every mount on the old one. This puts the sandbox's masks back.
 */
#pragma once

#include "base/error.h"
#include "daemon/io/loop.h"
#include "daemon/sandbox/mounts/view.h"

struct remasker {
	const struct view *view; /* settled */
	int mountns, inotify;
	int last_folder; /* inotify numbers the watched folders from 1 */
	struct watch watch;
	struct task task;
	bool failed; /* it has stopped the loop, and the sandbox must end */
};

#define REMASKER_NONE                                                                              \
	{                                                                                              \
		.inotify = -1                                                                              \
	}

/* Borrows both. Stop it before the loop closes, even after a failure. */
MUST_USE bool remasker_open(struct remasker *remasker, struct view *view, int mountns,
                            struct error *error);

void remasker_stop(struct remasker *remasker);

/*
 * The kernel takes some milliseconds to forget the folders, and this waits for what is left of
 * them. So call it as long after remasker_stop() as can be.
 */
void remasker_close(struct remasker *remasker);
