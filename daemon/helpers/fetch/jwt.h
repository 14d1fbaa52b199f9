/* JSON Web Tokens (RFC 7519), signed with RS256. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Adds the token for `claims`, which is JSON. `key` is PEM. `key_id` may be NULL. */
MUST_USE bool jwt_sign(struct buffer *out, struct slice claims, struct slice key,
                       const char *key_id, struct error *error);

/* Adds iat and exp, chosen so that GitHub and Google accept the token despite some clock drift. */
void jwt_add_times(struct buffer *claims);
