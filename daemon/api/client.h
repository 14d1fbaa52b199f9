/* Formats a request to the control API and parses the answer. The caller does the I/O. */
#pragma once

#include "base/buffer.h"

struct control_reply {
	unsigned status; /* 0 if the daemon gave no whole and valid answer */
	struct slice body;
};

void control_client_write(struct buffer *out, struct slice method, struct slice path,
                          struct slice body);

/* `bytes` is everything that arrived before the connection ended. The reply borrows from it. */
struct control_reply control_client_parse(struct slice bytes);
