/* Converts between HTTP/2's field lists (RFC 9113, 8.3) and messages. nghttp2 does the framing. */
#pragma once

#include "base/arena.h"
#include "daemon/wire/http/message.h"

/* A header block as it arrived, including its pseudo-fields. */
struct http2_block {
	struct fields fields;
	bool is_all; /* the stream ended with no data and no trailers after it */
};

/* Each fills a zero result, which borrows the block and lives in `arena`. */
MUST_USE bool http2_parse_request(const struct http2_block *block, struct arena *arena,
                                  struct message *request, struct failure *failure);
MUST_USE bool http2_parse_response(const struct http2_block *block, struct slice request_method,
                                   struct arena *arena, struct message *response,
                                   struct failure *failure);
MUST_USE bool http2_parse_trailers(const struct http2_block *block, struct arena *arena,
                                   struct fields *trailers, struct failure *failure);

/* The fields to send for a response, or for a request over TLS to `request->host`. */
struct fields http2_format_head(const struct message *message, struct arena *arena);
