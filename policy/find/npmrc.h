/* The lines of an .npmrc. Each result borrows from the text. */
#pragma once

#include "base/slice.h"

/* Without its quotes, or without a comment after it. */
struct slice npmrc_unquote(struct slice text);

/* Takes the next of npm's own settings from the front. */
MUST_USE bool npmrc_next(struct slice *text, struct slice *key, struct slice *value);

/* The last value of a key; empty if there is none. */
struct slice npmrc_get(struct slice text, struct slice key);
