/* The workers: starts as many as the policy asks for, keeps them in step, and replaces the dead. */
#pragma once

#include "base/os/clock.h"
#include "daemon/io/channel.h"
#include "daemon/ipc/messages.h"
#include "daemon/keeper/audit/series.h"
#include "daemon/keeper/sandboxes/attachments.h"
#include "policy/policy.h"

#include <sys/types.h>

/* A worker that has not answered by then may still hold an old policy, so it is killed. */
#define MEMBER_ANSWER_TIME (20 * SECOND)

struct member {
	struct keeper *keeper;
	unsigned number;
	pid_t pid;
	bool exited; /* with `wait_status` */
	int wait_status;
	bool leaving; /* it was told to end */
	int64_t started;
	uint64_t synced;       /* the newest serial that it has answered */
	struct timer deadline; /* for that answer, or for its end */
	struct channel channel;
	struct series series;
};

struct sync_waiter {
	struct link link;
	uint64_t serial;
	void (*done)(struct sync_waiter *waiter);
};

/* Part of `struct keeper`. */
struct crew {
	struct member *members[POLICY_WORKERS_MAX]; /* by number; NULL where there is none */
	uint8_t ticket_keys[TICKET_KEYS_SIZE];      /* shared, so that any worker resumes a session */
	int snapshot_fd; /* -1 once a secret or a sandbox has changed since */
	uint64_t serial;
	struct list waiters;
	struct task tend;
	struct timer respite; /* no worker starts while it runs */
	unsigned failed_starts;
	uint64_t deaths;
	struct timer drain;
};

void crew_init(struct crew *crew);
void crew_release(struct crew *crew);

/* Takes over the exported form of the keeper's new snapshot, and sends it to every worker. */
void crew_adopt(struct crew *crew, int snapshot_fd);

void crew_send_secret(struct crew *crew, size_t index);

void crew_add_sandbox(struct crew *crew, const struct made *made);
void crew_remove_sandbox(struct crew *crew, const struct made *made);

void crew_attach(struct crew *crew, const struct attachment *attachment);
void crew_detach(struct crew *crew, const struct attachment *attachment);

/* Sends a change to every worker. The next crew_await() waits for it. */
void crew_announce(struct crew *crew, const struct packet *packet);

/* Makes the next crew_await() wait for the secrets that were sent, too. */
void crew_sync(struct crew *crew);

/* Runs `done`, from the loop, once every worker has every change so far. To cancel, unlink it. */
void crew_await(struct crew *crew, struct sync_waiter *waiter);

/* Stops the loop once the last worker has ended. */
void crew_stop(struct crew *crew, bool at_once);

/* A child has changed state. */
void crew_reap(struct crew *crew);

void member_kill(struct member *member);
