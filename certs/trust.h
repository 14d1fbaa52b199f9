/* Collects the root certificates against which origins are verified. */
#pragma once

#include "policy/policy.h"

#include <openssl/types.h>

enum {
	TRUST_PEM_MAX = 16 * 1024 * 1024
};

/* The files in which distributions keep their root certificates. NULL ends the list. */
extern const char *const trust_usual_paths[];

/*
 * Adds the system's roots and those in `upstream.ca` to `pem`, as PEM certificates with no other
 * text. A file in `upstream.ca` may be PEM or DER, and must hold a certificate. The system's roots
 * are not decoded, which would take longer than the rest of the start-up. A CA that keymoat created
 * is left out of the system's roots, so that installing it there does not let it vouch for origins.
 */
MUST_USE bool trust_gather(struct buffer *pem, const struct upstream_spec *upstream,
                           struct error *error);

/* Builds a store from the output of trust_gather(). It opens no file. */
MUST_USE X509_STORE *trust_store_new(struct slice pem);
