/* The file of certificates that sandboxes trust: the root certificates and keymoat's CA. */
#pragma once

#include "certs/state.h"
#include "certs/trust.h"

/*
 * Adds to `roots` the certificates against which origins are verified: those from trust_gather(),
 * except this state folder's own CA. Then updates STATE_BUNDLE_FILE with them and the CA.
 */
MUST_USE bool bundle_refresh(const struct state *state, const struct upstream_spec *upstream,
                             struct buffer *roots, struct error *error);
