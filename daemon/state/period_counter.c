#include "daemon/state/period_counter.h"

#include "base/os/clock.h"

#define VALUE_MAX ((UINT64_C(1) << 48) - 1)
/* Each process reads the clock once a turn, so one may be this far behind another. */
#define CLOCK_LAG_MAX SECOND

_Static_assert(RATE_LIMIT_MAX < VALUE_MAX, "a counter that is full is past every rate limit");

static uint64_t number_of(uint64_t word)
{
	return word & ~VALUE_MAX;
}

static int64_t time_of(uint64_t end)
{
	return (int64_t)(end & VALUE_MAX);
}

/* What was used in an earlier period counts for nothing. */
static uint64_t used_in(uint64_t end, uint64_t used)
{
	return number_of(used) == number_of(end) ? used & VALUE_MAX : 0;
}

/*
 * Returns the end of the current period. With `begins`, a new period starts if none is running. If
 * a reload has shortened the period, even a reader stores the new end, so that the wait that it
 * reports stays true.
 */
static uint64_t settle(struct period_counter *counter, int64_t period, int64_t now, bool begins)
{
	uint64_t seen = atomic_load(&counter->end), end;

	do {
		end = seen;
		if (time_of(seen) <= now && begins)
			end = (number_of(seen) + VALUE_MAX + 1) | (uint64_t)(now + period);
		else if (time_of(seen) > now + period + CLOCK_LAG_MAX)
			end = number_of(seen) | (uint64_t)(now + period);
	} while (end != seen && !atomic_compare_exchange_weak(&counter->end, &seen, end));
	return end;
}

struct period_use period_counter_read(struct period_counter *counter, int64_t period, int64_t now)
{
	uint64_t used = atomic_load(&counter->used), end = settle(counter, period, now, false);
	int64_t wait = time_of(end) - now;

	if (wait <= 0)
		return (struct period_use){0, period};
	return (struct period_use){used_in(end, used), wait < period ? wait : period};
}

/* `used` is read before `end`, so `used` never belongs to a later period than `end` does. */
static bool take(struct charge *charge, uint64_t most, int64_t now)
{
	struct period_counter *counter = charge->counter;
	uint64_t seen = atomic_load(&counter->used), used;

	do {
		uint64_t end = settle(counter, charge->rate_limit->period, now, true);
		charge->period_number = number_of(end);
		used = used_in(end, seen);
		used += charge->amount < VALUE_MAX - used ? charge->amount : VALUE_MAX - used;
		if (used > most)
			return false;
	} while (!atomic_compare_exchange_weak(&counter->used, &seen, charge->period_number | used));
	return true;
}

static void refund(const struct charge *charge)
{
	uint64_t seen = atomic_load(&charge->counter->used);

	while (number_of(seen) == charge->period_number && (seen & VALUE_MAX) >= charge->amount &&
	       !atomic_compare_exchange_weak(&charge->counter->used, &seen, seen - charge->amount))
		continue;
}

void charge_add(const struct charge *charge, uint64_t amount, int64_t now)
{
	if (amount)
		take(&(struct charge){charge->counter, charge->rate_limit, amount, 0, 0}, VALUE_MAX, now);
}

void period_counter_reset(struct period_counter *counter)
{
	atomic_store(&counter->end, 0);
	atomic_store(&counter->used, 0);
}

struct period_use charge_read(const struct charge *charge, int64_t now)
{
	return period_counter_read(charge->counter, charge->rate_limit->period, now);
}

uint64_t charge_left(const struct charge *charge, int64_t now)
{
	uint64_t used = charge_read(charge, now).used;

	return used < charge->rate_limit->amount ? charge->rate_limit->amount - used : 0;
}

/* All charges are checked before any is taken, so a refund is needed only after a lost race. */
const struct charge *charges_take(struct charge *charges, size_t count, int64_t now)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t left = charge_left(&charges[i], now);
		if (charges[i].amount > left || charges[i].room > left - charges[i].amount)
			return &charges[i];
	}
	for (size_t i = 0; i < count; i++) {
		if (charges[i].amount == 0 || take(&charges[i], charges[i].rate_limit->amount, now))
			continue;
		for (size_t taken = 0; taken < i; taken++)
			refund(&charges[taken]);
		return &charges[i];
	}
	return NULL;
}
