/* The steps of a call from its head to its verdict, and its new verdict after a change. */
#pragma once

#include "daemon/worker/call/side.h"

/* The request's head is whole. Outside a tunnel, its credentials say who the client is. */
void call_begin(struct call *call);

/* A piece of the request's body, and its end, in the states for which call_takes_body() is true. */
void call_take_body(struct call *call, struct slice data);
void call_take_end(struct call *call);

/* The policy or a grant changed: ends the call unless all that it relies on is still allowed. */
void call_review(struct call *call);

/* Goes on with the work on a body that the call keeps, if that had to wait for a later turn. */
void call_take_steps(struct call *call);
