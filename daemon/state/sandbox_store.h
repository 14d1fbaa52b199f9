/*
 * Stores dynamic sandboxes in the state folder. Each has its own JSON file in sandboxes/, so that a
 * change costs the same however many there are.
 */
#pragma once

#include "policy/sandboxes/dynamic_sandbox.h"

#define SANDBOX_STORE_FOLDER "sandboxes"

/* The file is on disk when this returns. */
MUST_USE bool sandbox_store_write(const char *state_path, const struct sandbox_spec *spec,
                                  struct error *error);

/* The removal is on disk only after sandbox_store_sync(). */
MUST_USE bool sandbox_store_erase(const char *state_path, const struct sandbox_spec *spec,
                                  struct error *error);
MUST_USE bool sandbox_store_sync(const char *state_path, struct error *error);

/*
 * Calls `take` for each stored sandbox, and for a parent before its children. It reports a file
 * that it cannot parse, and goes on. A missing folder counts as empty.
 */
MUST_USE bool sandbox_store_read(const char *state_path,
                                 void (*take)(const struct sandbox_spec *spec, void *context),
                                 void *context, struct error *error);

/*
 * For a command that asks no daemon: adds to the policy the stored sandboxes that a daemon would
 * serve.
 */
MUST_USE bool sandbox_store_load(struct policy *policy, struct error *error);
