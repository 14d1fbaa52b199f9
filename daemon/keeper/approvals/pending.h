/* The requests that wait for the operator: held calls, and rules that sandboxes have asked for. */
#pragma once

#include "daemon/ipc/approval_request.h"
#include "daemon/keeper/approvals/ask_hook.h"
#include "daemon/keeper/approvals/decider.h"
#include "daemon/keeper/approvals/wider_approval.h"
#include "daemon/keeper/audit/audit_signer.h"
#include "daemon/keeper/runtime.h"
#include "daemon/keeper/workers/workers.h"
#include "daemon/state/grant_table.h"

struct pending_request {
	char id[SHORT_ID_SIZE];
	enum approval_request_kind kind;
	char *rule; /* empty if every rule would allow more than this call */
	struct wider_approval wider;
	char *json;            /* all that the operator is shown */
	size_t summary_length; /* of the start of `json`, before the call's query and body */
	char *decider_json;    /* NULL once it is for people to decide */
	struct host host;
	struct pending_queue *queue;
	struct channel *worker; /* the worker that holds the call; NULL if a rule is requested */
	uint64_t serial;
	struct link in_all, in_queue;
	struct ask_notification notification;
	struct decider_question question;
	struct timer deadline;
};

/* The pending requests of one sandbox. */
struct pending_queue {
	char sandbox[POLICY_SANDBOX_NAME_MAX + 1];
	struct pending *pending;
	struct list pending_requests;
};

/* Is told of each new request, with the host of a held call. */
struct pending_observer {
	void (*added)(struct pending_observer *observer, struct slice host);
};

struct pending {
	const struct runtime *runtime;
	struct audit_signer *audit_signer;
	struct workers *workers;
	struct ask_hook ask_hook;
	struct decider decider;
	struct pending_observer *observer; /* or NULL */

	struct list all; /* oldest first */
	struct table by_id, queues;
	struct table partial; /* by worker, the pieces of a request that is not whole yet */
};

/* Each handles a worker's message, and returns false if the message is malformed. */
MUST_USE bool pending_on_piece(struct pending *pending, const struct channel *worker,
                               struct reader *body);
MUST_USE bool pending_on_approval_request(struct pending *pending, struct channel *worker,
                                          struct reader *body);
MUST_USE bool pending_on_withdrawal(struct pending *pending, struct channel *worker,
                                    struct reader *body);

/* Records the decision, tells the worker, and frees the request. `grant` is an id, or empty. */
void pending_decide(struct pending_request *entry, bool approved, const char *user,
                    struct slice grant);

/*
 * These close, in order: the requests of one sandbox, those of sandboxes no longer in force, those
 * of a dead worker, and all.
 */
void pending_forget(struct pending *pending, struct slice sandbox);
void pending_prune(struct pending *pending);
void pending_forget_worker(struct pending *pending, const struct channel *worker);
void pending_close(struct pending *pending);

/* As pending_close(), once no worker can send any more. */
void pending_release(struct pending *pending);
