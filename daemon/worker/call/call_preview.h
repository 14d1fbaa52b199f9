/* Reads the start of a held call's body, so that whoever decides the call can see it. */
#pragma once

#include "daemon/worker/admission/admission.h"
#include "daemon/worker/call/side.h"

/* The `preview` of a call's admission. */
MUST_USE bool call_preview(struct admission *admission, struct approval_content *content,
                           struct buffer *fields);

/* In CALL_PREVIEWING: a piece of the body has come. */
void call_preview_add(struct call *call, struct slice data);

/* In CALL_PREVIEWING: the body has ended, or the wait for it has. */
void call_preview_end(struct call *call);

/* Call it when the call is held or allowed. It does nothing unless the state is CALL_PREVIEWING. */
void call_preview_stop(struct call *call);
