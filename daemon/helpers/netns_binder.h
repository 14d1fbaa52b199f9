/*
 * A short-lived child that plants sockets for a caller who cannot pass descriptors. The keeper
 * does not fork for this itself: it must not wait, and a copy of its memory would hold the keys.
 */
#pragma once

#include "daemon/keeper/workers/child.h"

#define ROLE_PLANTER "--planter"

struct planter {
	struct child child;
	/*
	 * Called once, from the loop, and must not free the planter. `sockets` are borrowed, and
	 * `remark` is a warning or empty. After a failure they are NULL, and `remark` says why.
	 */
	void (*done)(struct planter *planter, const int *sockets, struct slice remark);
};

/* Borrows `netns`. Set `done` first. */
MUST_USE bool planter_start(struct planter *planter, int netns, struct error *error);

/* Ends the child if it still runs. `done` is then not called. */
void planter_release(struct planter *planter);

/* The child's whole process. */
int planter_main(void);
