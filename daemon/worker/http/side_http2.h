/* An HTTP/2 flow as one side of a call: what the client's and the origin's have in common. */
#pragma once

#include "daemon/io/http2/http2.h"
#include "daemon/wire/http2/http2_head.h"
#include "daemon/worker/call/side.h"

struct http2_side {
	struct http2_flow flow; /* first, as the session makes and frees it */
	struct side side;
	bool passes_body; /* its head has been passed on, and its end has not */
	bool is_sized;
	uint64_t left; /* of a declared length */
};

static inline struct http2_side *http2_side_of(const struct side *side)
{
	return CONTAINER_OF(side, struct http2_side, side);
}

/* For a `struct side_kind`. */
void http2_side_body(struct side *side, struct slice data);
void http2_side_end(struct side *side, const struct fields *trailers);
bool http2_side_has_room(const struct side *side);
void http2_side_wake(struct side *side);

void http2_side_send_head(struct http2_side *own, const struct message *message);

/* False if the section is over a limit. */
MUST_USE bool http2_side_read_block(const struct http2_side *own,
                                    const struct http2_section *section, struct http2_block *block,
                                    struct failure *failure);

/* The head that this side read says how its body is framed. */
void http2_side_expect_body(struct http2_side *own, const struct message *message);

/* Passes on the data and the end that have arrived, as far as there is room. */
MUST_USE bool http2_side_pass_body(struct http2_side *own, struct failure *failure);
