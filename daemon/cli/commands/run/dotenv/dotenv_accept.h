/*
 * Keeps a key that a sandbox planted in a project's file from being brokered. The project store has
 * the digests of the values that were there before the first run, and of those that the user has
 * accepted since. It also has the paths of their files.
 */
#pragma once

#include "daemon/cli/commands/run/dotenv/dotenv_state.h"

/* Fills in `stored`. */
MUST_USE bool dotenv_accept_load(struct run *run, struct error *error);

/* Sets `is_original` in each file. */
MUST_USE bool dotenv_accept_load_files(struct run *run, struct error *error);

/* Returns whether the value is accepted. For a new one, it asks at the terminal if there is one. */
MUST_USE bool dotenv_accept(struct run *run, const struct dotenv_file *file,
                            const struct found_secret *secret);

/* Every run must call this before its sandbox starts, even if it redacts nothing. */
MUST_USE bool dotenv_accept_save(struct run *run, struct error *error);
