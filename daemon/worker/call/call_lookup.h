/*
 * A lookup is a call that keymoat makes for a sandbox, to learn when a package's versions were
 * published. It is judged, charged, given secrets and recorded like the sandbox's own calls. The
 * call that needs it waits in CALL_LOOKING_UP, and stands in for its client.
 */
#pragma once

#include "daemon/worker/call/call_state.h"

/* Prepares `call->lookup`, the client's side of the lookup, and returns it. */
struct side *lookup_side(struct call *call);

/* `call->lookup` must have a new call. Once that is over, `call` is resumed. */
void lookup_begin(struct call *call);
