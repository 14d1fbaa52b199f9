/*
 * Queues a worker's audit records and writes them to its audit file together, once or twice in each
 * turn of the loop. It merges records that come too fast, and asks the keeper to seal the file.
 */
#pragma once

#include "base/arena.h"
#include "daemon/audit/write/writer.h"
#include "daemon/io/channel.h"
#include "daemon/state/budget.h"
#include "daemon/state/counters.h"

struct audit_queue;

/* A call that may go no further until its record is in the file. */
struct audit_queue_waiter {
	struct link link;
	void (*resume)(struct audit_queue_waiter *waiter, bool written);
	struct counters_mark mark;
};

/* How many refusals and allowed DNS queries of one sandbox get a record of their own. */
enum {
	REFUSALS_A_SECOND = 100,
	QUERIES_A_SECOND = 1000
};

/*
 * Merges a sandbox's records that exceed a rate limit into one: the first of them, with a count.
 * Set `rate` and `limit`, and zero the rest.
 */
struct fold {
	struct rate *rate;
	uint32_t limit;
	struct link link;
	struct folded *first;
};

/*
 * Takes over `fd`. `unidentified` is the budget for refusals of clients that belong to no sandbox.
 * Each call is counted in `counters` when it ends.
 */
MUST_USE struct audit_queue *audit_queue_new(int fd, const struct audit_position *start,
                                             struct channel *keeper, struct budget *unidentified,
                                             struct counters *counters);

/* Writes what is left and asks for the last seal. Accepts NULL. */
void audit_queue_free(struct audit_queue *audit_queue);

/*
 * Steals `*fd`, the next audit file, and switches to it once all earlier records are written. False
 * if another file is already waiting.
 */
MUST_USE bool audit_queue_continue(struct audit_queue *audit_queue, int *fd,
                                   const struct audit_position *start);

/*
 * When the file reaches `file_size`, the keeper is told at once. While the log is `full`, no call
 * can begin, but open calls can still record their end.
 */
void audit_queue_set_terms(struct audit_queue *audit_queue, uint64_t file_size, bool full);

/*
 * Records an allowed call and sets its id. The waiter is resumed later in this turn. The caller
 * must call audit_queue_end() later, even if the write fails. Returns false and records nothing if
 * the log is full or cannot be written.
 */
MUST_USE bool audit_queue_begin(struct audit_queue *audit_queue, struct audit_call *call,
                                struct audit_queue_waiter *waiter);

/* Records the end of a call. If the waiter has not been resumed yet, it never will be. */
void audit_queue_end(struct audit_queue *audit_queue, const struct audit_id *id,
                     const struct audit_outcome *outcome, struct audit_queue_waiter *waiter);

/*
 * Records a call that has already ended, or counts it in the fold, and sets its id. `fold` is NULL
 * for a client that belongs to no sandbox.
 */
void audit_queue_whole(struct audit_queue *audit_queue, struct fold *fold, struct audit_call *call,
                       const struct audit_outcome *outcome);

/* Records what the fold has counted. Call this before the fold is freed. */
void audit_queue_close_fold(struct audit_queue *audit_queue, struct fold *fold);
