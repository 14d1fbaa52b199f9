/*
 * Runs a call's inspectors. They read as much of the request's body as they need, and the call is
 * judged again by what it does. No function here ends the call, and those from
 * inspect_forget_rulings() on accept a call that has no inspector.
 */
#pragma once

#include "daemon/worker/call/call_state.h"

/*
 * Adds the inspector of the verdict's entry, and that of each `only_checks` entry that covers the
 * call, for the sandbox or an ancestor. All of them read the body, and are judged and recorded.
 * The first one words the refusals.
 */
void inspect_begin(struct call *call);

/* Shows the inspectors what they have not seen of `kept`, until the sandbox's slice is used up. */
MUST_USE enum inspection_result inspect_read(struct call *call, struct failure *failure);

/* Sets the verdict and the record's detail from what the call is known to do. */
void inspect_decide(struct call *call);

/*
 * Lets the inspectors read the rest of the body as a filter. The bytes that would complete the
 * document, some of which may be in `kept`, then wait for the verdict.
 */
void inspect_as_filter(struct call *call);

/* Puts the models that a WebSocket's messages named into the record's end. */
void inspect_conclude(struct call *call);

/* After a reload, and before the new verdict. */
void inspect_forget_rulings(struct call *call);

/* After a new verdict. False if an entry now binds a call that began without an inspector. */
MUST_USE bool inspect_review(struct call *call, struct failure *failure);

/* Before a refusal is recorded: names the refused act, and sets the status that clients need. */
void inspect_amend(struct call *call, struct failure *failure);

/*
 * After a refusal is recorded: puts the answer in the form that the protocol's clients show. True
 * if such a client reads the answer only after it has sent its whole body.
 */
MUST_USE bool inspect_reword(struct call *call, enum reason reason, struct refusal_answer *answer);

/* Lets the inspectors change the copy of the head that the origin is sent. */
void inspect_prepare(struct call *call, struct message *request, struct arena *arena);

/* Shows the inspectors a response's head, and adds their filters. `passed` goes to the client. */
MUST_USE bool inspect_receive(struct call *call, const struct message *response,
                              struct message *passed, struct failure *failure);

void inspect_release(struct call *call);
