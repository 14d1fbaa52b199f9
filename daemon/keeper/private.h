/* The private daemon of `keymoat run`: a keeper in a child process, which ends with its owner. */
#pragma once

#include "daemon/ipc/snapshot.h"

#include <sys/types.h>

/* The owner's side. Its calls block. Start with `{.channel = -1}`. */
struct private_daemon {
	pid_t pid;
	int channel; /* once attached, it becomes readable only when the daemon ends */
};

/*
 * Forks a keeper for this policy, which has an overlay. `path` is its PATH, and so that of the
 * secrets' commands. Call it before any loop is open.
 */
MUST_USE bool private_start(struct private_daemon *daemon, struct snapshot *gathered,
                            const char *path, struct error *error);

/*
 * Waits until the state folder and its bundle are there, and fills in the sandbox's
 * placeholders. The keeper does the rest of its start meanwhile, and a failure there shows in
 * private_attach().
 */
MUST_USE bool private_await(const struct private_daemon *daemon, struct snapshot *gathered,
                            struct error *error);

/* Hands over copies of planted sockets, and waits until the worker serves them. */
MUST_USE bool private_attach(const struct private_daemon *daemon, const int *sockets,
                             uint64_t netns, const char *run, struct error *error);

/* Waits until the daemon has written its last record. May be called twice. */
void private_stop(struct private_daemon *daemon);
