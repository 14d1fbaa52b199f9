/* Tells when the token of a local source expires. */
#pragma once

#include "base/slice.h"
#include "policy/secrets/source.h"

/*
 * Returns a wall time, or 0 if none is known. It comes from the field that a login's `expiry`
 * names, for which the file is read, or else from the "exp" claim if `value` is a JWT.
 */
int64_t expiry_find(const struct source_spec *source, struct slice value);
