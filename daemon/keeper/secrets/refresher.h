/* Keeps the values of secrets current in the keeper and its workers, and knows why one is not. */
#pragma once

#include "daemon/keeper/secrets/secret_source.h"
#include "daemon/keeper/workers/publisher.h"

struct refresher {
	const struct runtime *runtime;
	struct publisher *publisher;
	struct workers *workers;

	struct list sources;
	struct table by_identity;
	struct secret_field *
		*fields; /* by the secret's index in the policy in force; NULL if it is withheld */
	struct source_services services;
	struct list waiters;
	struct timer timeout; /* of the waiters */
};

/* Set the first three fields before this, and zero the rest. */
void refresher_init(struct refresher *refresher);
void refresher_release(struct refresher *refresher);

/* Gives a new snapshot the values that need no waiting: local ones, and those fetched already. */
void refresher_fill(struct refresher *refresher, struct snapshot *snapshot);

/*
 * Follows every refresher_fill(), while both snapshots exist. Feeds the keeper's, whichever that
 * now is, and drops the sources that it lacks.
 */
void refresher_keep(struct refresher *refresher);

/* As workers_await(), after a bounded wait for the tries that refresher_keep() began. */
void refresher_await(struct refresher *refresher, struct sync_waiter *waiter);

/* Why the secret has no value, or its value could not be refreshed; or NULL. */
const char *refresher_fault(const struct refresher *refresher, size_t index);
