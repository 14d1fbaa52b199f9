/*
 * Counts use in a period that begins with the first of it, exactly, in memory that processes share.
 * No lock is taken, so a process may die at any step. Times are steady ones.
 */
#pragma once

#include "base/macros.h"
#include "policy/sandboxes/allowance.h"

#include <stdatomic.h>

/* Each word holds the number of a period above its value. The zero meter is ready. */
struct period_counter {
	_Atomic uint64_t end, used;
};

struct reading {
	uint64_t used;
	int64_t wait; /* until the period ends; its whole length if none has begun */
};

struct reading period_counter_read(struct period_counter *meter, int64_t period, int64_t now);

/* Counts what has been used already, even past the allowance. */
void period_counter_add(struct period_counter *meter, int64_t period, uint64_t amount, int64_t now);

void period_counter_reset(struct period_counter *meter);

/* One line of a bill. Set the first four. */
struct charge {
	struct period_counter *meter;
	const struct allowance *allowance;
	uint64_t amount;
	uint64_t room; /* that must be left after it, and is not taken */
	uint64_t period_number;
};

/* Takes every charge and gives NULL, or takes none and gives one that does not fit. */
MUST_USE const struct charge *period_counters_charge(struct charge *charges, size_t count,
                                                     int64_t now);

/* What is left of the charge's allowance. */
uint64_t charge_left(const struct charge *charge, int64_t now);
