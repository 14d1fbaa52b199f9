/* One HTTP request from `keymoat tool` to the proxy, and its response. See protocol.h. */
#pragma once

#include "daemon/io/stream.h"
#include "daemon/wire/http1/http1_body.h"

struct exchange {
	/* The response. `status` is 0 until its head has arrived. */
	struct message head;
	struct buffer body; /* the owner may consume from it */
	bool has_ended;     /* whether or not it is whole */

	struct arena arena;
	struct stream stream;
	struct http1_scan scan;
	struct http1_body framing;
};

struct exchange_request {
	uint16_t proxy_port;
	const char *tool;
	struct slice session, message; /* both are empty for the GET that opens a session */
};

/* Sends the request. `task` is scheduled at least once, and whenever there is more to read. */
void exchange_open(struct exchange *exchange, const struct exchange_request *request,
                   struct task *task);

/* Reads a part of the response. Returns false if it must wait, or if the response has ended. */
bool exchange_read(struct exchange *exchange);

/* May be called twice. */
void exchange_close(struct exchange *exchange);
