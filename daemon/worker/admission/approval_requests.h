/* The inquiries that a worker has put to the keeper, which also keeps their deadlines. */
#pragma once

#include "daemon/ipc/approval_request.h"
#include "daemon/wire/failure.h"

struct worker;

/* Part of `struct worker`. The zero value is ready. */
struct inquiries {
	struct table open;   /* by serial */
	struct table queues; /* by sandbox */
	uint64_t serial;
};

/* Part of whatever waits. Set `replied`, which runs once, from the loop, unless it is withdrawn. */
struct inquirer {
	struct open_inquiry *open; /* NULL while it does not wait */
	void (*replied)(struct inquirer *inquirer, enum reply reply, struct slice text);
};

/* Fills in the serial. False if the inquiry is too long to show, or its sandbox has too many. */
MUST_USE bool inquiries_ask(struct worker *worker, struct inquirer *inquirer,
                            struct inquiry *inquiry, struct failure *failure);

/* Does nothing unless it waits. */
void inquiries_withdraw(struct inquirer *inquirer);

/* What the sandbox is told of a reply that is no consent. */
struct failure inquiries_failure(enum reply reply);

/* Takes the keeper's message, and is false if it cannot. */
MUST_USE bool inquiries_on_reply(struct worker *worker, struct reader *body);

void inquiries_release(struct inquiries *inquiries);
