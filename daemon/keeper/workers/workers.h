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
#define WORKER_PROCESS_ANSWER_TIME (20 * SECOND)

struct worker_process {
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
struct workers {
	struct worker_process *processes[POLICY_WORKERS_MAX]; /* by number; NULL where there is none */
	uint8_t ticket_keys[TICKET_KEYS_SIZE]; /* shared, so that any worker resumes a session */
	int snapshot_fd;                       /* -1 once a secret or a sandbox has changed since */
	uint64_t serial;
	struct list waiters;
	struct task tend;
	struct timer respite; /* no worker starts while it runs */
	unsigned failed_starts;
	uint64_t deaths;
	struct timer drain;
};

void workers_init(struct workers *workers);
void workers_release(struct workers *workers);

/* Takes over the exported form of the keeper's new snapshot, and sends it to every worker. */
void workers_adopt(struct workers *workers, int snapshot_fd);

void workers_send_secret(struct workers *workers, size_t index);

void workers_add_sandbox(struct workers *workers, const struct dynamic_sandbox *dynamic);
void workers_remove_sandbox(struct workers *workers, const struct dynamic_sandbox *dynamic);

void workers_attach(struct workers *workers, const struct attachment *attachment);
void workers_detach(struct workers *workers, const struct attachment *attachment);

/* Sends a change to every worker. The next workers_await() waits for it. */
void workers_announce(struct workers *workers, const struct packet *packet);

/* Makes the next workers_await() wait for the secrets that were sent, too. */
void workers_sync(struct workers *workers);

/* Runs `done`, from the loop, once every worker has every change so far. To cancel, unlink it. */
void workers_await(struct workers *workers, struct sync_waiter *waiter);

/* Stops the loop once the last worker has ended. */
void workers_stop(struct workers *workers, bool at_once);

/* A child has changed state. */
void workers_reap(struct workers *workers);

void worker_process_kill(struct worker_process *process);
