/* Chooses which secrets of the project's files a run brokers. */
#pragma once

#include "daemon/cli/commands/run/dotenv/dotenv_state.h"

/* Replaces the run's policy with one that has those secrets, if there are any. */
MUST_USE bool dotenv_offers_apply(struct run *run, struct error *error);

/* Returns the secret's index among those that the sandbox holds, or their count. */
size_t dotenv_offers_find_held(const struct sandbox *sandbox, struct slice name);

/* Like dotenv_offers_find_held(), for the secret whose value is the one that was found. */
size_t dotenv_offers_find_brokered(const struct sandbox *sandbox, const struct found_secret *found);
