/*
 * When the host replaces a file by renaming another over it, as editors, git and secret rotation
 * do, the kernel drops every mount on the old one. This puts the sandbox's masks back.
 */
#pragma once

#include "base/error.h"
#include "daemon/io/loop.h"
#include "daemon/sandbox/mounts/view.h"

struct mender {
	const struct view *view; /* settled */
	int mountns, inotify;
	int last_folder; /* inotify numbers the watched folders from 1 */
	struct watch watch;
	struct task task;
	bool failed; /* it has stopped the loop, and the sandbox must end */
};

#define MENDER_NONE                                                                                \
	{                                                                                              \
		.inotify = -1                                                                              \
	}

/* Borrows both. Stop it before the loop closes, even after a failure. */
MUST_USE bool mender_open(struct mender *mender, struct view *view, int mountns,
                          struct error *error);

void mender_stop(struct mender *mender);

/*
 * The kernel takes some milliseconds to forget the folders, and this waits for what is left of
 * them. So call it as long after mender_stop() as can be.
 */
void mender_close(struct mender *mender);
