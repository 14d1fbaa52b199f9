/* One request to a daemon's control socket, made without blocking the loop. */
#pragma once

#include "base/error.h"
#include "daemon/api/client.h"
#include "daemon/io/stream.h"

/* The zero relay is closed. */
struct api_call {
	struct stream stream;
	bool is_open;
};

/* Adds the names of the daemons that have a socket in `folder`, as items of a JSON array. */
void api_call_list_daemons(struct buffer *out, const char *folder);

struct api_call_request {
	const char *folder;
	struct slice daemon; /* letters and digits */
	struct slice method, path, body;
};

/* `owner` is scheduled whenever api_call_finish() could go further. */
MUST_USE bool api_call_ask(struct api_call *api_call, const struct api_call_request *request,
                           struct task *owner);

/* False while more is to come. The answer borrows from the relay. */
MUST_USE bool api_call_finish(struct api_call *api_call, struct control_reply *answer);

void api_call_close(struct api_call *api_call);
