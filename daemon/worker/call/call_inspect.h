/*
 * A call to a bound endpoint: as much of its body is gathered as the inspector asks for, and it is
 * judged again by what it does. Only the first two functions take a call without an inspection.
 */
#pragma once

#include "daemon/inspect/inspection.h"
#include "daemon/worker/call/call.h"

struct call_inspection {
	struct inspection inspection;
	bool is_reading;
	bool is_draining; /* it is refused, and `inspection_refusal` waits for the end of its body */
	struct inspection_refusal inspection_refusal;
};

/* The route may pass. Goes on with call_proceed() once the call may too. */
void inspect_begin(struct call *call);

/* Comes after the verdict of a reload. False if that has settled what becomes of the call. */
bool inspect_review(struct call *call);

/* Take the request's body while `is_reading` or `is_draining`. */
void inspect_body(struct call *call, struct slice data);
void inspect_end(struct call *call);

/* Before a refusal is recorded: names the refused act, and sets the status that the client needs.
 */
void inspect_amend(struct call *call, struct failure *failure);

/*
 * After it: answers in the inspector's words. That may wait for the end of the body, unless the
 * call `has_left` for its origin.
 */
void inspect_object(struct call *call, enum reason reason, struct refusal_answer usual,
                    bool has_left);

void inspect_prepare(struct call *call, struct message *request, struct arena *arena);

/* Comes after the broker has set its filters, and puts the inspector's before them. */
MUST_USE bool inspect_receive(struct call *call, const struct message *response,
                              struct message *passed, struct failure *failure);
