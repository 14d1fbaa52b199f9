/* An HTTP/2 flow as one side of a call. The client's side and the origin's share this code. */
#pragma once

#include "daemon/io/http2/http2.h"
#include "daemon/wire/http2/http2_head.h"
#include "daemon/worker/call/side.h"

struct http2_side {
	struct http2_flow flow; /* must be first, as the session allocates and frees it */
	struct side side;
	bool passes_body; /* its head has been passed on, and its end has not */
	bool is_sized;
	uint64_t left; /* bytes of the declared length that have not arrived */
};

static inline struct http2_side *http2_side_of(const struct side *side)
{
	return CONTAINER_OF(side, struct http2_side, side);
}

/* These four are members of a `struct side_kind`. */
void http2_side_body(struct side *side, struct slice data);
void http2_side_end(struct side *side, const struct fields *trailers);
bool http2_side_has_room(const struct side *side);
void http2_side_wake(struct side *side);

void http2_side_send_head(struct http2_side *own, const struct message *message);

/* False if the section is over a limit. */
MUST_USE bool http2_side_read_block(const struct http2_side *own,
                                    const struct http2_section *section, struct http2_block *block,
                                    struct failure *failure);

/* Prepares to read a body that is framed as the head in `message` says. */
void http2_side_expect_body(struct http2_side *own, const struct message *message);

/* Passes on the data and the end that have arrived, as far as there is room. */
MUST_USE bool http2_side_pass_body(struct http2_side *own, struct failure *failure);
