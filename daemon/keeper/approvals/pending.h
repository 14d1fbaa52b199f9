/* What waits for the operator: held calls, and the rules that sandboxes have asked for. */
#pragma once

#include "daemon/ipc/approval_request.h"
#include "daemon/keeper/approvals/ask_hook.h"
#include "daemon/state/grant_table.h"

struct keeper;
struct worker_process;

struct pending_request {
	char id[SHORT_ID_SIZE];
	enum approval_request_kind kind;
	char *rule; /* empty if every rule would allow more than this call */
	char *json; /* all that the operator is shown */
	struct docket *docket;
	struct worker_process *worker; /* that awaits a reply; NULL for a request */
	uint64_t serial;
	struct link in_all, in_docket;
	struct tiding tiding;
	struct timer deadline;
};

/* One sandbox's. */
struct docket {
	char sandbox[POLICY_SANDBOX_NAME_MAX + 1];
	struct keeper *keeper;
	struct list pending_requests;
};

/* Part of `struct keeper`. The zero value is ready. */
struct pending {
	struct list all; /* oldest first */
	struct table by_id, dockets;
	struct ask_hook ask_hook;
};

/* Each takes a worker's message, and is false if that breaks the rules. */
MUST_USE bool pending_on_approval_request(struct worker_process *worker, struct reader *body);
MUST_USE bool pending_on_withdrawal(struct worker_process *worker, struct reader *body);

/* Records the decision, tells the worker, and frees the matter. `grant` may be empty. */
void pending_decide(struct pending_request *pending_request, bool approved, const char *user,
                    struct slice grant);

/* Each closes matters: of a sandbox; of sandboxes not in force; of a dead worker; and all. */
void pending_forget(struct keeper *keeper, struct slice sandbox);
void pending_prune(struct keeper *keeper);
void pending_forget_worker(struct keeper *keeper, const struct worker_process *worker);
void pending_close(struct keeper *keeper);
