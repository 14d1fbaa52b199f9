/* Completes secrets from the catalogue of services. Sandboxes may use one service on different
 * mirrors, so each gets a copy of the secret for its own uses. The copies share one index and one
 * value. */
#pragma once

#include "policy/file/loader.h"

/* Fills in the keys that the file leaves out, from the first service that defines the secret. */
MUST_USE bool credentials_complete(struct loader *loader, struct secret_spec *secret);

/* Replaces the sandbox's secrets with the copies for its uses, and lists its captures. */
MUST_USE bool credentials_bind(struct loader *loader, struct sandbox *sandbox);
