/* What a sandbox should not have been given. Found by looking: nothing is opened or called. */
#pragma once

#include "base/buffer.h"

/*
 * Lists a digest of each placeholder in a service's shape, which nothing else tells from a key. A
 * real key in that placeholder's variable has another digest, and so is still found.
 */
#define EXPOSURE_DIGESTS_VARIABLE "KEYMOAT_PLACEHOLDERS"

void exposure_add_digest(struct buffer *digests, struct slice placeholder);
bool exposure_has_digest(struct slice digests, struct slice value);

/* Says what kind of key an environment variable seems to hold, or gives NULL. Pure. */
const char *exposure_of_variable(struct slice name, struct slice value);

/* Calls `found` once for each well-known socket of a host that this process may write to. */
void exposure_find_sockets(void (*found)(const char *path, const char *service, void *context),
                           void *context);
