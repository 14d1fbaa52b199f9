/* The catalogue of services, built in and the user's own, while a configuration loads. */
#pragma once

#include "policy/file/loader.h"

/* Reads the user's services from the folder that `folder` names, or from the default if NULL. */
MUST_USE bool catalogue_open(struct loader *loader, const struct node *folder);

/* Parses a built-in service on first use. The caller adds the file and line to an error. */
MUST_USE const struct service_spec *catalogue_find(struct loader *loader, struct slice name);

/*
 * Sets `*service` to the first service whose definition of this secret applies even in sandboxes
 * that do not use the service, or to NULL.
 */
MUST_USE bool catalogue_find_secret(struct loader *loader, const char *name, bool has_own_to,
                                    const struct service_spec **service);

/* Stores the metered routes in the policy. Call it after every `use` has been read. */
MUST_USE bool catalogue_gather_meters(struct loader *loader);

/* Parses every service, and lists them in the policy. */
MUST_USE bool catalogue_list(struct loader *loader);
