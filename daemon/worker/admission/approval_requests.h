/* The inquiries that a worker has put to the keeper, which also keeps their deadlines. */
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

/* Part of whatever waits. Set `replied`, which runs once, from the loop, unless it is withdrawn. */
struct approval_waiter {
	struct open_approval_request *open; /* NULL while it does not wait */
	void (*replied)(struct approval_waiter *approval_waiter, enum reply reply, struct slice text);
};

/* Fills in the serial. False if the inquiry is too long to show, or its sandbox has too many. */
MUST_USE bool approval_requests_ask(struct approval_requests *approval_requests,
                                    struct approval_waiter *approval_waiter,
                                    struct approval_request *approval_request,
                                    struct failure *failure);

/* Does nothing unless it waits. */
void approval_requests_withdraw(struct approval_waiter *approval_waiter);

/* What the sandbox is told of a reply that is no consent. */
struct failure approval_requests_failure(enum reply reply);

/* Takes the keeper's message, and is false if it cannot. */
MUST_USE bool approval_requests_on_reply(struct approval_requests *approval_requests,
                                         struct reader *body);

void approval_requests_release(struct approval_requests *approval_requests);
