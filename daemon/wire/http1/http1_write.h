/* Writes messages as HTTP/1.1. Every line is made afresh from checked parts. */
#pragma once

#include "base/buffer.h"
#include "daemon/wire/http/message.h"

/* How a request is sent. The zero value means directly to the origin, with keep-alive. */
struct http1_route {
	bool to_parent; /* to a parent proxy, so the target is a whole http:// URL */
	struct slice parent_credentials;
	bool closes;
};

/* Writes `request->host` as the Host. The request is chunked if its body is BODY_STREAMED. */
void http1_write_request(struct buffer *out, const struct message *request,
                         const struct http1_route *route);

/* `credentials` may be empty. */
void http1_write_connect(struct buffer *out, struct slice authority, struct slice credentials);

/* `connection` is the value of a Connection field, or NULL for none. */
void http1_write_response(struct buffer *out, const struct message *response, bool chunked,
                          const char *connection);

void http1_write_body(struct buffer *out, bool chunked, struct slice data);
void http1_write_last_chunk(struct buffer *out, const struct fields *trailers);
