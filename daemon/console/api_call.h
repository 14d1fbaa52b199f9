/* One request to a daemon's control socket, made without blocking the loop. */
#pragma once

#include "base/error.h"
#include "daemon/api/client.h"
#include "daemon/io/stream.h"

/* The zero relay is closed. */
struct relay {
	struct stream stream;
	bool is_open;
};

/* Adds the names of the daemons that have a socket in `folder`, as items of a JSON array. */
void relay_list_daemons(struct buffer *out, const char *folder);

struct relay_request {
	const char *folder;
	struct slice daemon; /* letters and digits */
	struct slice method, path, body;
};

/* `owner` is scheduled whenever relay_finish() could go further. */
MUST_USE bool relay_ask(struct relay *relay, const struct relay_request *request,
                        struct task *owner);

/* False while more is to come. The answer borrows from the relay. */
MUST_USE bool relay_finish(struct relay *relay, struct control_reply *answer);

void relay_close(struct relay *relay);
