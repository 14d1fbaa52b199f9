/* A worker's copy of the grants, and the spending of them. */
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
	struct list ended; /* out of force, but calls may point to them until `review` has run */
	struct task review;
};

/* Each takes the keeper's message, and is false if it cannot. */
MUST_USE bool grant_use_on_grant(struct grant_use *grant_use, struct budget *budgets,
                                 struct reader *body);
MUST_USE bool grant_use_on_revocation(struct grant_use *grant_use, struct reader *body);

/* Takes a use of each, or of none if one has run out. A new verdict does not choose that one. */
MUST_USE bool grant_use_take(const struct used_grants *used_grants);
void grant_use_return(const struct used_grants *used_grants);

/* Takes `wanted` bytes of each, or as many as they all have. One that is emptied ends. */
MUST_USE size_t grant_use_take_bytes(const struct used_grants *used_grants, size_t wanted);

void grant_use_release(struct grant_use *grant_use);
