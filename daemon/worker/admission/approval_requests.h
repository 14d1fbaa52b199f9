/* The approval requests that a worker has sent to the keeper. The keeper keeps their deadlines. */
#pragma once

#include "daemon/io/channel.h"
#include "daemon/ipc/approval_request.h"
#include "daemon/wire/failure.h"

/* Set `keeper` and zero the rest. */
struct approval_requests {
	struct channel *keeper;
	struct table open;   /* by serial */
	struct table queues; /* by sandbox */
	uint64_t serial;
};

/* Whatever waits for a reply embeds this. `replied` runs once, from the loop, unless withdrawn. */
struct approval_waiter {
	struct open_approval_request *open; /* NULL while it does not wait */
	void (*replied)(struct approval_waiter *waiter, enum reply reply, struct slice text);
};

/* Sets the request's serial. False if it is too long to show, or its sandbox has too many open. */
MUST_USE bool approval_requests_ask(struct approval_requests *requests,
                                    struct approval_waiter *waiter,
                                    struct approval_request *request, struct failure *failure);

/* Does nothing if the waiter has no open request. */
void approval_requests_withdraw(struct approval_waiter *waiter);

/* What the sandbox is told when the reply is not an approval. */
struct failure approval_requests_failure(enum reply reply);

/* Handles the keeper's reply. False if the message is malformed or answers no request. */
MUST_USE bool approval_requests_on_reply(struct approval_requests *requests, struct reader *body);

void approval_requests_release(struct approval_requests *requests);
