/*
 * Rewrites an answer's head or trailers, which the strict parser has refused, into a form that the
 * parser accepts. This fails if the text could be read in two ways. Requests are never rewritten.
 */
#pragma once

#include "daemon/wire/http/message.h"

/* Each replaces `*text` with a copy in `arena`, which has no more lines than before. */
MUST_USE bool http1_tidy_head(struct slice *text, struct arena *arena, struct slice request_method,
                              struct failure *failure);
MUST_USE bool http1_tidy_trailers(struct slice *text, struct arena *arena, struct failure *failure);
