/* Decodes and encodes the credentials of HTTP Basic authentication (RFC 7617). */
#pragma once

#include "base/buffer.h"

/* If `value` is "Basic" followed by valid base64, adds the decoded "user:password" to `pair`. */
MUST_USE bool basic_decode(struct slice value, struct buffer *pair);

void basic_encode(struct buffer *value, struct slice pair);
