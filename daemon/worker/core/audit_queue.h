/* A worker's audit file: one write a turn, the folding of refusals, and asking for seals. */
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

/* How many of each a sandbox may have recorded one by one; the queries are allowed ones. */
enum {
	REFUSALS_A_SECOND = 100,
	QUERIES_A_SECOND = 1000
};

/* One sandbox's records past the limit: the first, and how many. Set `rate` and `limit`. */
struct fold {
	struct rate *rate;
	uint32_t limit;
	struct link link;
	struct folded *first;
};

/* Takes over `fd`. `unidentified` counts the refusals of clients with no sandbox. Each call is
 * counted in `counters` as it ends. */
MUST_USE struct audit_queue *audit_queue_new(int fd, const struct audit_position *start,
                                             struct channel *keeper, struct budget *unidentified,
                                             struct counters *counters);

/* Writes what is left and asks for the last seal. Accepts NULL. */
void audit_queue_free(struct audit_queue *audit_queue);

/* Takes the next file, and goes on in it once all is written. False if one is waiting already. */
MUST_USE bool audit_queue_continue(struct audit_queue *audit_queue, int *fd,
                                   const struct audit_position *start);

/* While the log is `full`, it is as if the disk took nothing, except that open calls can end. */
void audit_queue_set_terms(struct audit_queue *audit_queue, uint64_t file_size, bool full);

/*
 * Records an allowed call and sets its id. The waiter is resumed later in this turn, and the call
 * must be ended whatever it is told. False, with nothing recorded, while the disk takes nothing.
 */
MUST_USE bool audit_queue_begin(struct audit_queue *audit_queue, struct audit_call *call,
                                struct audit_queue_waiter *waiter);

/* Also forgets the waiter. */
void audit_queue_end(struct audit_queue *audit_queue, const struct audit_id *id,
                     const struct audit_outcome *outcome, struct audit_queue_waiter *waiter);

/*
 * Records a call that is over already, or counts it, and sets its id. `fold` is NULL for a
 * stranger.
 */
void audit_queue_whole(struct audit_queue *audit_queue, struct fold *fold, struct audit_call *call,
                       const struct audit_outcome *outcome);

/* Records what the fold has counted, before the fold goes away. */
void audit_queue_close_fold(struct audit_queue *audit_queue, struct fold *fold);
