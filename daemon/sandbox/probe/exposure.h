/* Finds keys and host sockets that a sandbox should not have. It opens and connects to nothing. */
#pragma once

#include "base/buffer.h"

/*
 * This variable lists a digest of each placeholder that imitates a service's key, since nothing
 * else tells the two apart. A real key has a different digest, and so is still reported.
 */
#define EXPOSURE_DIGESTS_VARIABLE "KEYMOAT_PLACEHOLDERS"

void exposure_add_digest(struct buffer *digests, struct slice placeholder);
bool exposure_has_digest(struct slice digests, struct slice value);

/* Returns the kind of key that an environment variable seems to hold, or NULL. */
const char *exposure_of_variable(struct slice name, struct slice value);

/* Calls `found` once for each well-known socket of a host that this process may write to. */
void exposure_find_sockets(void (*found)(const char *path, const char *service, void *context),
                           void *context);
