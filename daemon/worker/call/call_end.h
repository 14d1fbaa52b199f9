/* The ways in which a call ends. After each, the call is in CALL_OVER or CALL_DRAINING. */
#pragma once

#include "daemon/worker/call/side.h"

/* Refuses the call if no response has begun, and cuts it otherwise. */
void call_fail(struct call *call, const struct failure *failure);

/* As call_fail(), with no cause. */
void call_refuse(struct call *call, enum reason reason);

/* The client has gone. */
void call_abort(struct call *call);

/* Sends the client a whole response of keymoat's own. */
void call_answer(struct call *call, struct message response, struct slice body);

/* Ends the record, releases all that the call holds, and detaches the sides. */
void call_finish(struct call *call, enum ending for_client, enum ending for_origin);
