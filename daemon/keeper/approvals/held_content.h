/* Writes what a held call says, as keys of an open JSON object. Nothing here goes into the log. */
#pragma once

#include "daemon/ipc/approval_request.h"

/* For people and the decider: `query`, `body` and `body_complete`, where the call has them. */
void held_content_write(struct buffer *out, const struct approval_content *content);

/* For the decider alone: `headers`, and `body_base64` if `body` cannot hold the exact bytes. */
void held_content_write_exact(struct buffer *out, const struct approval_content *content);
