/* Passes what one side of a call has read to the other side, through the call's body filters. */
#pragma once

#include "daemon/worker/call/side.h"

/* Whether the call can take more from this side now. If not, the side is woken when it can. */
bool call_has_room(struct side *from);

/* Says that this side has room again. */
void call_wake_other(const struct side *side);

/* Goes on with the work that was paused in either direction. */
void call_resume(struct call *call);

/* A head comes only from the origin: any interim ones, then the final one. */
void call_pass_head(struct side *from, const struct message *response);
void call_pass_body(struct side *from, struct slice data);
void call_pass_end(struct side *from, const struct fields *trailers);

/* The origin closed in a way that may or may not have cut its BODY_UNMARKED response. */
void call_pass_unproven_end(struct side *from);
