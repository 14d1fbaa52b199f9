/* The strings of JSON that is known to be valid. Each is given with its quotes. */
#pragma once

#include "base/buffer.h"

/* Of the string at the front. */
size_t strict_string_length(struct slice text);

/* Adds the content, which is never longer than the value, and gives all that `out` holds. */
struct slice strict_string_decode(struct buffer *out, struct slice value, bool folds);

/* In any letter case. */
bool strict_string_is(struct slice key, const char *name);
