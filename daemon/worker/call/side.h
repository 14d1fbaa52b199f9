/*
 * A side is one end of a call, in any version of HTTP. The client's side is given the response, and
 * the origin's side the request. A side's functions only queue output and schedule tasks: none
 * calls back into the call.
 */
#pragma once

#include "daemon/wire/http/message.h"

enum ending {
	ENDING_WHOLE,    /* the whole response has passed, and the request needs nothing more */
	ENDING_UNPROVEN, /* the response ended with a connection that was not closed properly */
	ENDING_BROKEN,
};

struct side {
	const struct side_kind *kind;
	struct call *call; /* NULL while the side serves no call */
	bool stalled;      /* it waits for room at the other end */
	bool has_yielded;  /* since its last piece, so the next one passes however late it is */
	bool may_refuse;   /* the origin may reject a request unread, so keep a small body to retry */
	bool sends_secret; /* the body holds a secret, so each buffer that it waits in must be wiped */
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
