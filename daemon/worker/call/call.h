/*
 * An HTTP call of any version: one request from a sandbox, and its response. A call joins the
 * client's side to an origin's side, and the two sides drive it from their own tasks.
 *
 * The sides include only this header. Any function here or in the headers below may end the call,
 * which detaches the side that called: look at `side->call` afterwards.
 */
#pragma once

#include "daemon/worker/call/call_admit.h"
#include "daemon/worker/call/call_end.h"
#include "daemon/worker/call/call_origin.h"
#include "daemon/worker/call/call_pass.h"
#include "daemon/worker/client/client.h"

/* Attaches `side`. The call frees itself once it is over. */
struct call *call_new(struct client *client, struct side *side);

/* The client's side parses the request into these. Both last as long as the call. */
struct arena *call_arena(struct call *call);
struct message *call_request(struct call *call);
