/* Finds and loads the configuration for a command. A failure here is STATUS_USAGE. */
#pragma once

#include "daemon/cli/command.h"
#include "policy/policy.h"

/*
 * Returns the path that -c or $KEYMOAT_CONFIG names, whether or not the file exists. Without
 * either, it returns the user's file or else the system's, if one exists. The caller frees it.
 */
MUST_USE char *config_locate(const struct invocation *invocation, struct error *error);

/* Returns the path for a new file: the named one, or else the user's. The caller frees it. */
MUST_USE char *config_locate_new(const struct invocation *invocation, struct error *error);

MUST_USE struct policy *config_load(const struct invocation *invocation, struct error *error);

/* Like config_load(), but also loads the dynamic sandboxes that the state folder holds. */
MUST_USE struct policy *config_load_all(const struct invocation *invocation, struct error *error);

/* Loads only the services: the built-in ones, and the user's if there is a configuration file. */
MUST_USE struct policy *config_load_catalogue(const struct invocation *invocation,
                                              struct error *error);

/* Whether a file is named, or exists in one of the default places. */
bool config_exists(const struct invocation *invocation);

/*
 * Returns the path of the state folder, which the caller frees. It works without a configuration
 * file, and with a file of which only the key `state` is valid.
 */
MUST_USE char *config_state(const struct invocation *invocation, struct error *error);
