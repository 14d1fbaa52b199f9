/*
 * A short-lived helper process that binds sockets inside a network namespace, for an API client
 * that cannot pass descriptors. The keeper does not fork for this, because it must not wait, and a
 * copy of its memory would hold the keys.
 */
#pragma once

#include "daemon/helpers/child.h"

#define ROLE_NETNS_BINDER "--planter"

struct netns_binder {
	struct child child; /* child_kill() cancels the job, and `done` is then not called */
	/*
	 * Runs once, from the loop, and must not free the binder. On success `sockets` are borrowed,
	 * and `message` is a warning or empty. On failure `sockets` is NULL, and `message` says why.
	 */
	void (*done)(struct netns_binder *binder, const int *sockets, struct slice message);
};

/* Borrows `netns`. Set `done` first. */
MUST_USE bool netns_binder_start(struct netns_binder *binder, int netns, struct error *error);

/* The helper's main function. */
int netns_binder_main(void);
