/* What is left of a grant, in memory that all workers share. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

enum {
	GRANT_BALANCE_SLOTS = 65536
};

struct grant_balance {
	_Atomic uint64_t uses, bytes;
};

/* Takes `wanted`, or what is left if that is less, and says how much it took. */
static inline uint64_t grant_balance_take(_Atomic uint64_t *left, uint64_t wanted)
{
	uint64_t seen = atomic_load(left), taken;

	do
		taken = seen < wanted ? seen : wanted;
	while (!atomic_compare_exchange_weak(left, &seen, seen - taken));
	return taken;
}
