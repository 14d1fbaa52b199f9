/* A worker's audit file: one write a turn, the folding of refusals, and asking for seals. */
#pragma once

#include "base/arena.h"
#include "daemon/audit/write/writer.h"
#include "daemon/io/channel.h"
#include "daemon/state/budget.h"
#include "daemon/state/counters.h"

struct journal;

/* A call that may go no further until its record is in the file. */
struct journal_waiter {
	struct link link;
	void (*resume)(struct journal_waiter *waiter, bool written);
	struct census_mark mark;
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

/* Takes over `fd`. `strangers` counts the refusals of clients with no sandbox. Each call is counted
 * in `census` as it ends. */
MUST_USE struct journal *journal_new(int fd, const struct audit_position *start,
                                     struct channel *keeper, struct budget *strangers,
                                     struct census *census);

/* Writes what is left and asks for the last seal. Accepts NULL. */
void journal_free(struct journal *journal);

/* Takes the next file, and goes on in it once all is written. False if one is waiting already. */
MUST_USE bool journal_continue(struct journal *journal, int *fd,
                               const struct audit_position *start);

/* While the log is `full`, it is as if the disk took nothing, except that open calls can end. */
void journal_set_terms(struct journal *journal, uint64_t file_size, bool full);

/*
 * Records an allowed call and sets its id. The waiter is resumed later in this turn, and the call
 * must be ended whatever it is told. False, with nothing recorded, while the disk takes nothing.
 */
MUST_USE bool journal_begin(struct journal *journal, struct audit_call *call,
                            struct journal_waiter *waiter);

/* Also forgets the waiter. */
void journal_end(struct journal *journal, const struct audit_id *id,
                 const struct audit_outcome *outcome, struct journal_waiter *waiter);

/*
 * Records a call that is over already, or counts it, and sets its id. `fold` is NULL for a
 * stranger.
 */
void journal_whole(struct journal *journal, struct fold *fold, struct audit_call *call,
                   const struct audit_outcome *outcome);

/* Records what the fold has counted, before the fold goes away. */
void journal_close_fold(struct journal *journal, struct fold *fold);
