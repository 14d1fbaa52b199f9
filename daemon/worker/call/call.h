/*
 * The way of one HTTP call, for every version: decide, record, connect, swap, relay. The two sides
 * drive it from their own tasks. Any of these functions may end the call and so detach the side
 * that called: look at `side->call` afterwards.
 */
#pragma once

#include "daemon/worker/call/side.h"
#include "daemon/worker/client/client.h"

/* Attaches `side`. The call frees itself once it is over. */
struct call *call_new(struct client *client, struct side *side);

/* For the client's side to parse the request into. Both last as long as the call. */
struct arena *call_arena(struct call *call);
struct message *call_request(struct call *call);

/* The request's head is whole. Outside a tunnel, its credentials say who the client is. */
void call_begin(struct call *call);

/*
 * Whether the other end can take more from this side now. If not, this side is woken when it
 * can.
 */
bool call_has_room(struct side *from);

/* This side has room again. */
void call_wake_other(const struct side *side);

/* What a side has read. A head comes only from the origin: interim ones, then the final one. */
void call_pass_head(struct side *from, const struct message *response);
void call_pass_body(struct side *from, struct slice data);
void call_pass_end(struct side *from, const struct fields *trailers);

/* The origin closed in a way that may or may not have cut its BODY_UNMARKED response. */
void call_pass_unproven_end(struct side *from);

/* Refuses the call if no response has begun, and cuts it otherwise. */
void call_fail(struct call *call, const struct failure *failure);

enum retry {
	RETRY_MAYBE_SEEN, /* a reused connection closed before any answer */
	RETRY_UNTOUCHED,  /* the origin says that it did nothing with the request */
};

/* Sends the call again if that is safe, and fails it otherwise. */
void call_retry(struct call *call, enum retry kind, const struct failure *otherwise);

/* The client has gone. */
void call_abort(struct call *call);

/* The policy changed: judges the call again, and ends it unless all that it relies on holds. */
void call_review(struct call *call);
