/*
 * A budget counts one sandbox's use of its limits. It is in memory that all workers share, so that
 * a limit holds across them.
 */
#pragma once

#include "base/buffer.h"
#include "daemon/state/grant_balance.h"
#include "daemon/state/period_counter.h"
#include "daemon/state/recent_refusals.h"
#include "policy/policy.h"

/* Budget 0 is for clients that have not been identified as any sandbox. */
enum {
	BUDGET_SLOTS = 65536,
	BUDGET_OF_UNIDENTIFIED = 0
};

/* Counts events in the current second. The zero rate is ready. */
struct rate {
	_Atomic uint64_t second_and_count;
};

enum budget_rate {
	RATE_REFUSALS,
	RATE_QUERIES,
	RATE_UNLISTED_NAMES,
	RATE_INTERNAL_CALLS,
	RATE_COUNT
};

struct budget;

/* A memory file for budgets_map(). A page takes memory only once it is used. */
MUST_USE int budgets_create(struct error *error);

/* Maps BUDGET_SLOTS budgets, or returns NULL. */
MUST_USE struct budget *budgets_map(int fd);
void budgets_unmap(struct budget *budgets);

struct budget *budgets_at(struct budget *budgets, uint32_t slot);

/* The same mapping also holds the GRANT_BALANCE_SLOTS balances of the grants. */
struct grant_balance *budgets_grant_balance(struct budget *budgets, uint32_t number);

/* A charge against one of the budget's limits, to take or read with period_counter.h. */
struct charge budget_charge(struct budget *budget, enum limit limit,
                            const struct rate_limit *rate_limit, uint64_t amount, uint64_t room);

struct rate *budget_rate(struct budget *budget, enum budget_rate which);
struct recent *budget_recent_refusals(struct budget *budget);

/* The row of the metrics that counts this sandbox. */
unsigned budget_counters_row(const struct budget *budget);

/* Counts an event at the steady time `now`, unless this second has had `limit` already. */
MUST_USE bool rate_admit(struct rate *rate, int64_t now, uint32_t limit);

/* Never admits more than `limit`. Two workers that race for the last place may both be refused. */
MUST_USE bool budget_open_connection(struct budget *budget, unsigned worker, uint32_t limit);
void budget_close_connection(struct budget *budget, unsigned worker);
void budget_forget_worker(struct budget *budget, unsigned worker);
uint64_t budget_connections(const struct budget *budget);

/* Clears the budget for a new sandbox. Connections stay counted until their workers close them. */
void budget_reset(struct budget *budget, unsigned counters_row);

/* The first tells whether a name was recently charged in full, and the second notes that it was. */
bool budget_knows_name(const struct budget *budget, struct slice name);
void budget_learn_name(struct budget *budget, struct slice name);

/* Adds "limits" to a JSON object: the use of each limit that is set, at the steady time `now`. */
void budget_describe(struct buffer *out, struct budget *budget, const struct limits *limits,
                     int64_t now);
