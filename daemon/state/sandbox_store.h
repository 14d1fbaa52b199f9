/*
 * The sandboxes made at run time, as the state folder keeps them: one JSON file each in
 * sandboxes/, so that a change costs the same however many there are.
 */
#pragma once

#include "policy/sandboxes/dynamic_sandbox.h"

#define SANDBOX_STORE_FOLDER "sandboxes"

/* Durable once it returns. */
MUST_USE bool sandbox_store_write(const char *state_path, const struct sandbox_spec *spec,
                                  struct error *error);

/* Durable after sandbox_store_sync(). */
MUST_USE bool sandbox_store_erase(const char *state_path, const struct sandbox_spec *spec,
                                  struct error *error);
MUST_USE bool sandbox_store_sync(const char *state_path, struct error *error);

/*
 * Calls `take` for each, and for a parent before its children. It reports a file that it cannot
 * understand, and goes on. A missing folder holds none.
 */
MUST_USE bool sandbox_store_read(const char *state_path,
                                 void (*take)(const struct sandbox_spec *spec, void *context),
                                 void *context, struct error *error);

/* For a command that asks no daemon: adds those that a daemon with this policy would serve. */
MUST_USE bool sandbox_store_load(struct policy *policy, struct error *error);
