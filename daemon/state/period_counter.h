/*
 * An exact counter of use within a period, in memory that processes share. A period begins with its
 * first use. No lock is taken, so a process may die at any step. Times are by the steady clock.
 */
#pragma once

#include "base/macros.h"
#include "policy/sandboxes/limits.h"

#include <stdatomic.h>

/*
 * Each word has the period's number in its high bits, and a value below. The zero value is ready.
 */
struct period_counter {
	_Atomic uint64_t end, used;
};

struct period_use {
	uint64_t used;
	int64_t wait; /* until the period ends; its whole length if none has begun */
};

struct period_use period_counter_read(struct period_counter *counter, int64_t period, int64_t now);

void period_counter_reset(struct period_counter *counter);

/* An amount to take from one counter. Set the first four fields. */
struct charge {
	struct period_counter *counter;
	const struct rate_limit *rate_limit;
	uint64_t amount;
	uint64_t room; /* this much more must be left afterwards, but is not taken */
	uint64_t period_number;
};

/*
 * Takes all the charges and returns NULL, or takes none and returns one that does not fit. If
 * another process wins a race for a later charge, the earlier ones are refunded.
 */
MUST_USE const struct charge *charges_take(struct charge *charges, size_t count, int64_t now);

/* Counts an amount that has been used already, even if it is past the charge's rate limit. */
void charge_add(const struct charge *charge, uint64_t amount, int64_t now);

/* How much of the charge's rate limit is used, and how much is left. */
struct period_use charge_read(const struct charge *charge, int64_t now);
uint64_t charge_left(const struct charge *charge, int64_t now);
