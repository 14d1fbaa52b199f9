/*
 * Applies `packages` to a call that the rules allow: it refuses files, filters metadata, and names
 * the package in the record. No function here ends the call, and each accepts any call.
 */
#pragma once

#include "daemon/worker/call/call_state.h"

enum packages_result {
	PACKAGES_PASS,
	PACKAGES_REFUSE,
	PACKAGES_WAIT, /* make the lookup if it is needed, and then call packages_resume() */
};

MUST_USE enum packages_result packages_begin(struct call *call, struct failure *failure);
MUST_USE enum packages_result packages_resume(struct call *call, struct failure *failure);

/* After a reload. False if the file that the call fetches is no longer allowed. */
MUST_USE bool packages_review(struct call *call, struct failure *failure);

/* Makes the origin's copy of the head ask for all of the metadata, whatever the client has. */
void packages_prepare(const struct call *call, struct message *request, struct arena *arena);

/* Adds the filter for metadata, and makes the head describe what that filter gives. */
MUST_USE bool packages_receive(struct call *call, struct message *response, struct arena *arena,
                               struct failure *failure);

/* Completes the record's outcome. Call it before the record ends. */
void packages_conclude(struct call *call);

/* Keeps the reason why a lookup failed, for the refusal of the call that needed it. */
void packages_note_failure(struct call *call, enum reason reason);

void packages_release(struct call *call);
