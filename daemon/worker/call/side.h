/*
 * One end of a call, whatever HTTP version it speaks: the client's, which is given the response,
 * or the origin's, which is given the request. These functions only queue output and schedule
 * tasks. None calls back into the call.
 */
#pragma once

#include "daemon/wire/http/message.h"

enum ending {
	ENDING_WHOLE,    /* both messages are through, or all of the response and it needs no more */
	ENDING_UNPROVEN, /* the response ran to the end of a connection that was not closed properly */
	ENDING_BROKEN,
};

struct side {
	const struct side_kind *kind;
	struct call *call; /* NULL while it serves none */
	bool stalled;      /* it waits for room at the other end */
	bool may_refuse;   /* it may hand a request back untouched, so keep a small body for that */
	bool sends_secret; /* in its body, so each buffer that the body waits in must be wiped */
};

struct side_kind {
	void (*head)(struct side *side, const struct message *message);
	void (*body)(struct side *side, struct slice data);
	void (*end)(struct side *side, const struct fields *trailers);
	bool (*has_room)(const struct side *side);
	/* The other end can take more, so pass on what has waited. */
	void (*wake)(struct side *side);
	/* The call is over for this side, and `call` is NULL already. */
	void (*detach)(struct side *side, enum ending ending);
};
