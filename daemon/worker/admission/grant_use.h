/* A worker's copy of the grants in force, from which its calls take uses and bytes. */
#pragma once

#include "daemon/io/channel.h"
#include "daemon/state/grant_table.h"
#include "policy/decide/decide.h"

/* Set the first two and zero the rest. */
struct grant_use {
	struct channel *keeper;
	/* A grant for this sandbox began or ended, so its calls must be judged again. */
	void (*changed)(struct grant_use *grant_use, const char *sandbox, bool ended);
	struct grant_table table;
	struct list ended; /* no longer in force; calls may point to them until `review` has run */
	struct task review;
};

/* Each handles a message from the keeper, and returns false if the message is malformed. */
MUST_USE bool grant_use_on_grant(struct grant_use *grant_use, struct budget *budgets,
                                 struct reader *body);
MUST_USE bool grant_use_on_revocation(struct grant_use *grant_use, struct reader *body);

/*
 * Takes one use of each grant, or takes none if any of them has run out. The next verdict skips a
 * grant that has run out.
 */
MUST_USE bool grant_use_take(const struct used_grants *used);
void grant_use_return(const struct used_grants *used);

/* Takes up to `wanted` bytes, the same number from each grant. A grant with none left ends. */
MUST_USE size_t grant_use_take_bytes(const struct used_grants *used, size_t wanted);

void grant_use_release(struct grant_use *grant_use);
