/* Keeps the values of secrets current in the keeper and its workers, and knows why one is not. */
#pragma once

#include "daemon/keeper/secrets/secret_source.h"
#include "daemon/keeper/workers/workers.h"

/* Part of `struct keeper`. */
struct supply {
	struct list feeds;
	struct table by_identity;
	struct pick **picks; /* by the secret's index in the policy in force; NULL if it is withheld */
	struct list errands;
	struct lookout lookout;
	struct task publish;
	struct list waiters;
	struct timer patience; /* of the waiters */
};

void supply_init(struct supply *supply);
void supply_release(struct supply *supply);

/* Gives a new snapshot the values that need no waiting: local ones, and those fetched already. */
void supply_fill(struct supply *supply, struct snapshot *snapshot);

/*
 * Follows every supply_fill(), while both snapshots exist. Feeds the keeper's, whichever that now
 * is, and drops the sources that it lacks.
 */
void supply_keep(struct supply *supply);

/* As crew_await(), after a bounded wait for the tries that supply_keep() began. */
void supply_await(struct supply *supply, struct sync_waiter *waiter);

/* Why the secret has no value, or its value could not be refreshed; or NULL. */
const char *supply_fault(const struct supply *supply, size_t index);

/* For feeds: a value or a fault has changed, or a try has ended. */
void supply_changed(struct supply *supply);
