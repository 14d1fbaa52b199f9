/*
 * The sandboxes made at run time, as the state folder keeps them: one JSON file each in
 * sandboxes/, so that a change costs the same however many there are.
 */
#pragma once

#include "policy/sandboxes/dynamic_sandbox.h"

#define REGISTER_FOLDER "sandboxes"

/* Durable once it returns. */
MUST_USE bool register_write(const char *state_path, const struct charter *charter,
                             struct error *error);

/* Durable after register_sync(). */
MUST_USE bool register_erase(const char *state_path, const struct charter *charter,
                             struct error *error);
MUST_USE bool register_sync(const char *state_path, struct error *error);

/*
 * Calls `take` for each, and for a parent before its children. It reports a file that it cannot
 * understand, and goes on. A missing folder holds none.
 */
MUST_USE bool register_read(const char *state_path,
                            void (*take)(const struct charter *charter, void *context),
                            void *context, struct error *error);

/* For a command that asks no daemon: adds those that a daemon with this policy would serve. */
MUST_USE bool register_load(struct policy *policy, struct error *error);
