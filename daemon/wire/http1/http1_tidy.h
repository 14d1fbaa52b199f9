/*
 * Rewrites an answer's head or trailers, which the strict parser has refused, in the form that it
 * accepts. This fails if the text could be read in two ways. Requests never come here.
 */
#pragma once

#include "daemon/wire/http1/http1_head.h"

/* Each replaces `text->bytes` with a copy in `text->arena`, which has no more lines than before. */
MUST_USE bool http1_tidy_head(struct http1_text *text, struct slice request_method,
                              struct failure *failure);
MUST_USE bool http1_tidy_trailers(struct http1_text *text, struct failure *failure);
