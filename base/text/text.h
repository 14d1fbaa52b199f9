/* Text files as editors and shells save them. */
#pragma once

#include "base/buffer.h"

/*
 * Adds `bytes` without a byte order mark, as UTF-8 if that mark says UTF-16. Bytes without a mark
 * are added as they are. False for broken UTF-16, or past the buffer's limit.
 */
MUST_USE bool text_decode(struct buffer *out, struct slice bytes);
