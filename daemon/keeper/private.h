/* The private daemon of `keymoat run`: a keeper in a child process, which ends with its owner. */
#pragma once

#include "daemon/io/channel.h"
#include "daemon/ipc/messages.h"
#include "daemon/ipc/snapshot.h"
#include "daemon/keeper/workers/workers.h"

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

/* The keeper's side; part of `struct keeper`. */
struct owner_link {
	bool held;
	struct channel channel;
	struct sync_waiter attached;
};

/* Takes over `fd`, and ends the owner's private_await(). `gathered` has its badges. */
void owner_link_open(struct owner_link *owner_link, int fd, const struct snapshot *gathered);
void owner_link_close(struct owner_link *owner_link);
