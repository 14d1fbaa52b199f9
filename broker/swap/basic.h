/* Basic credentials (RFC 7617). */
#pragma once

#include "base/buffer.h"

/* If the field's value is "Basic" and valid base64, adds the "user:password" that it stands for. */
MUST_USE bool basic_decode(struct slice value, struct buffer *pair);

void basic_encode(struct buffer *value, struct slice pair);
