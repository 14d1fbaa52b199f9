/* Parses the lines of an .npmrc file. Each result points into the text. */
#pragma once

#include "base/slice.h"

/* Returns the text without its quotes, or without a trailing comment. */
struct slice npmrc_unquote(struct slice text);

/* Takes the next setting from `text`. Returns false at the end, or at a [section]. */
MUST_USE bool npmrc_next(struct slice *text, struct slice *key, struct slice *value);

/* Returns the last value of a key, or an empty slice. */
struct slice npmrc_get(struct slice text, struct slice key);
