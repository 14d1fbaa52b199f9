/*
 * Supervises the worker processes: keeps the right number running, tracks which changes each has
 * confirmed, kills one that does not answer, and replaces one that dies. How a worker is started,
 * and what it may ask for, is left to the callbacks.
 */
#pragma once

#include "base/error.h"
#include "daemon/io/channel.h"
#include "daemon/ipc/messages.h"
#include "policy/policy.h"

#include <sys/types.h>

struct worker_process {
	struct workers *workers;
	unsigned number;
	pid_t pid;
	bool exited; /* then `wait_status` says how */
	int wait_status;
	bool leaving; /* it was told to end */
	int64_t started;
	uint64_t synced;       /* the newest serial number that it has confirmed */
	struct timer deadline; /* for its next confirmation, or for its exit */
	struct channel channel;
};

struct sync_waiter {
	struct link link;
	uint64_t serial;
	void (*done)(struct sync_waiter *waiter);
};

/* Set the first four fields, zero the rest, and call workers_init(). */
struct workers {
	void *context;
	/* Starts the process, sets `pid`, opens `channel`, and sends all that a new worker needs. */
	bool (*start)(void *context, struct worker_process *process, struct error *error);
	/* The process has exited, all its messages have been handled, and it is about to be freed. */
	void (*ended)(void *context, struct worker_process *process);
	void (*failed)(struct workers *workers); /* a worker has died, or could not be started */

	struct worker_process *processes[POLICY_WORKERS_MAX]; /* by number; NULL where there is none */
	size_t configured_count;
	bool stopping;
	uint64_t serial; /* counts the changes that workers must confirm */
	struct list waiters;
	struct task supervise;
	struct timer restart_delay; /* no worker starts while it runs */
	unsigned failed_starts;
	uint64_t deaths;
	struct timer drain;
};

void workers_init(struct workers *workers);
void workers_release(struct workers *workers);

/* Starts or retires workers, from the loop, until `count` run. 0 means one for each core. */
void workers_set_count(struct workers *workers, size_t count);

/* Sends a packet to every worker. */
void workers_send(struct workers *workers, const struct packet *packet);

/* Asks every worker to confirm all that it has been sent. workers_await() waits for that. */
void workers_sync(struct workers *workers);

/* workers_send(), then workers_sync(). */
void workers_announce(struct workers *workers, const struct packet *packet);

/*
 * Runs `done`, from the loop, once every worker has confirmed every change so far. To cancel,
 * unlink the waiter.
 */
void workers_await(struct workers *workers, struct sync_waiter *waiter);

/* Tells the workers to end, and stops the loop once the last one has. */
void workers_stop(struct workers *workers, bool at_once);

/* Call it after SIGCHLD. */
void workers_reap(struct workers *workers);

/* The owner of a worker's channel must use these for FROM_WORKER_SYNCED and for `ended`. */
bool workers_on_synced(struct channel *channel, struct reader *body, int *fds);
void workers_on_channel_ended(struct channel *channel, bool broken);

static inline struct worker_process *worker_process_of(struct channel *channel)
{
	return CONTAINER_OF(channel, struct worker_process, channel);
}
