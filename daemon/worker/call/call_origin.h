/* Takes a recorded call to its origin: gets a signing key and a connection, and sends the head. */
#pragma once

#include "daemon/worker/call/side.h"

/* The call's record must be in the file. */
void call_connect(struct call *call);

/* Gives the origin's side as much of the queue as it has room for, and then the request's end. */
void call_send_queued(struct call *call, const struct fields *trailers);

enum retry {
	RETRY_MAYBE_SEEN, /* a reused connection closed before any answer */
	RETRY_UNTOUCHED,  /* the origin says that it did nothing with the request */
};

/* Sends the call again if that is safe, and fails it otherwise. */
void call_retry(struct call *call, enum retry kind, const struct failure *otherwise);
