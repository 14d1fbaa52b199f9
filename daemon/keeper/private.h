/* The private daemon of `keymoat run`: a keeper in a child process, which ends with its owner. */
#pragma once

#include "daemon/ipc/snapshot.h"

#include <sys/types.h>

/* The owner's handle on the daemon. All calls on it block. Start with `{.channel = -1}`. */
struct private_daemon {
	pid_t pid;
	int channel; /* once attached, its only message is TO_OWNER_PENDING */
};

/*
 * Forks a keeper for this policy, which must have an overlay. `path` becomes the keeper's PATH, in
 * which the commands of secrets are found. Call it before any event loop is open.
 */
MUST_USE bool private_start(struct private_daemon *daemon, struct snapshot *gathered,
                            const char *path, struct error *error);

/*
 * Waits until the state folder and its CA bundle exist, and fills in the sandbox's placeholders.
 * The keeper then goes on starting, and private_attach() reports a failure in that part.
 */
MUST_USE bool private_await(const struct private_daemon *daemon, struct snapshot *gathered,
                            struct error *error);

/* Sends a copy of the channel to a tool's bridge. private_attach() reports a failure. */
void private_add_tool(const struct private_daemon *daemon, const char *name, int channel);

/* Sends copies of the sockets that are bound in the sandbox, and waits until they are served. */
MUST_USE bool private_attach(const struct private_daemon *daemon, const int *sockets,
                             uint64_t netns, const char *run, const char *project,
                             struct error *error);

/* Has the daemon write the record `run_end`, unless it has ended. `detail` is a JSON object. */
void private_record_end(const struct private_daemon *daemon, const char *run, struct slice detail);

/* Waits until the daemon has written its last record. May be called twice. */
void private_stop(struct private_daemon *daemon);
