/* Decodes text files that editors and shells saved with a byte order mark. */
#pragma once

#include "base/buffer.h"

/*
 * Adds `bytes` to `out` without the byte order mark, converting UTF-16 to UTF-8. Text with no mark
 * is added unchanged. Returns false for invalid UTF-16, or past the buffer's limit.
 */
MUST_USE bool text_decode(struct buffer *out, struct slice bytes);
