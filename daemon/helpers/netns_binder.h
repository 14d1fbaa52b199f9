/*
 * A short-lived child that plants sockets for a caller who cannot pass descriptors. The keeper
 * does not fork for this itself: it must not wait, and a copy of its memory would hold the keys.
 */
#pragma once

#include "daemon/keeper/workers/child.h"

#define ROLE_NETNS_BINDER "--planter"

struct netns_binder {
	struct child child;
	/*
	 * Called once, from the loop, and must not free the planter. `sockets` are borrowed, and
	 * `remark` is a warning or empty. After a failure they are NULL, and `remark` says why.
	 */
	void (*done)(struct netns_binder *binder, const int *sockets, struct slice message);
};

/* Borrows `netns`. Set `done` first. */
MUST_USE bool netns_binder_start(struct netns_binder *binder, int netns, struct error *error);

/* Ends the child if it still runs. `done` is then not called. */
void netns_binder_release(struct netns_binder *binder);

/* The child's whole process. */
int netns_binder_main(void);
