/* Takes the framing off an HTTP/1 body, piece by piece. */
#pragma once

#include "daemon/wire/http1/http1_head.h"

struct http1_body {
	enum {
		HTTP1_BODY_END,
		HTTP1_BODY_SIZED,
		HTTP1_BODY_UNMARKED,
		HTTP1_CHUNK_SIZE,
		HTTP1_CHUNK_DATA,
		HTTP1_CHUNK_END,
		HTTP1_BODY_TRAILERS,
	} state;
	uint64_t left;
	bool is_answer; /* an answer's chunks and trailers may be untidy (see http1_head.h) */
	bool untidy;    /* some were untidy, so the connection must not be reused */
	struct http1_scan trailers;
};

/*
 * The result of one step, which borrows the input. If nothing was consumed and the body has not
 * ended, the parser needs more input.
 */
struct http1_piece {
	size_t consumed;
	struct slice data;
	bool ended; /* never for BODY_UNMARKED, where the caller sees the connection end */
	struct fields trailers;
};

struct http1_body http1_body_of(const struct message *message);

/* `arena` takes the array of trailers. */
MUST_USE bool http1_body_step(struct http1_body *body, struct slice input, struct arena *arena,
                              struct http1_piece *piece, struct failure *failure);
