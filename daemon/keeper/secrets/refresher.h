/* Keeps the values of secrets up to date in the keeper and the workers, and tracks their faults. */
#pragma once

#include "daemon/keeper/secrets/secret_source.h"
#include "daemon/keeper/workers/publisher.h"

struct refresher {
	const struct runtime *runtime;
	struct publisher *publisher;
	struct workers *workers;

	struct list sources;
	struct table by_identity;
	/* by the secret's index in the policy in force; NULL if it is withheld */
	struct secret_field **fields;
	struct source_services services;
	struct list waiters;
	struct timer timeout; /* limits how long the waiters wait for fetches */
};

/* Set the first three fields before this, and zero the rest. */
void refresher_init(struct refresher *refresher);
void refresher_release(struct refresher *refresher);

/* Gives a new snapshot the values that need no waiting: local ones, and those already fetched. */
void refresher_fill(struct refresher *refresher, struct snapshot *snapshot);

/*
 * Call it after every refresher_fill(), before the old or the rejected snapshot is freed. It binds
 * the sources to whichever snapshot is now in force, and drops those that this snapshot does not
 * use.
 */
void refresher_keep(struct refresher *refresher);

/*
 * As workers_await(), but first waits a limited time for the fetches that refresher_keep() began.
 */
void refresher_await(struct refresher *refresher, struct sync_waiter *waiter);

/* Returns why the secret has no value or could not be refreshed, or NULL if all is well. */
const char *refresher_fault(const struct refresher *refresher, size_t index);
