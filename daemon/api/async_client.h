/* A client of the control API that does not block the loop. */
#pragma once

#include "base/error.h"
#include "daemon/api/client.h"
#include "daemon/io/stream.h"

/* Adds the names of the daemons that have a socket in `folder`, as items of a JSON array. */
void api_call_list_daemons(struct buffer *out, const char *folder);

struct api_call_request {
	const char *folder;
	struct slice daemon; /* letters and digits */
	struct slice method, path, body;
};

/* Opens `stream`. `owner` is scheduled whenever api_call_finish() could go further. */
MUST_USE bool api_call_start(struct stream *stream, const struct api_call_request *request,
                             struct task *owner);

/* Returns false until the whole answer has arrived. The answer borrows from `stream`. */
MUST_USE bool api_call_finish(struct stream *stream, struct control_reply *answer);
