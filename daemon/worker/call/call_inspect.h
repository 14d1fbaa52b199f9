/*
 * Runs a call's inspectors. They read as much of the request's body as they need, and the call is
 * judged again by what it does. No function here ends the call, and all but inspect_decide() accept
 * a call that has no inspector.
 */
#pragma once

#include "daemon/worker/call/call_state.h"

/*
 * Inspectors run in the order in which they were added, and each may refuse a body that it cannot
 * read. Only the first one's acts are judged and recorded, and it words the refusals.
 */
void inspect_add(struct call *call, enum intent_kind kind);

/* Shows the body so far to each inspector that is not done. PARSE_DONE once all are. */
MUST_USE enum progress inspect_read(struct call *call, struct failure *failure);

/* After PARSE_DONE: sets the verdict and the record's detail from what the call does. */
void inspect_decide(struct call *call);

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
