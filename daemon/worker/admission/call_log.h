/* Writes one call's or tunnel's records in the audit log, from the verdict to the end. */
#pragma once

#include "daemon/wire/http/refusal.h"
#include "daemon/worker/core/tenant.h"

/* What a record says about a call. The pointers need to last only for one function call. */
struct call_log_facts {
	enum audit_kind kind;
	const struct target *target; /* its host may be empty */
	const struct rule *rule;
	const struct swap_plan *plan; /* may be NULL */
	unsigned flags;
};

/* Who makes a call. All is borrowed, and must last as long as the log does. */
struct caller {
	const struct tenants *tenants; /* for the audit queue and the current policy */
	struct tenant *tenant;         /* NULL if the sandbox is not known */
	const char *address;
	const char *run; /* may be NULL */
};

struct call_log {
	struct caller caller;
	struct audit_id id;
	int64_t started;              /* steady, in microseconds */
	bool open;                    /* begun and not ended */
	struct audit_outcome outcome; /* the owner fills it as the call goes on */
	/* The record includes these if the owner sets them before it begins. They are borrowed. */
	struct slice grant, approved_by, trace_id, span_id, detail;
	struct slice masked_path; /* recorded in place of a path that has a secret in it */
	struct audit_queue_waiter waiter;
};

void call_log_init(struct call_log *log, struct caller caller);

/* Queues the record of an allowed call. audit_queue_begin() describes `resume` and the result. */
MUST_USE bool call_log_begin(struct call_log *log, const struct call_log_facts *facts,
                             void (*resume)(struct audit_queue_waiter *waiter, bool written));

/* Does nothing unless the log is open. */
void call_log_end(struct call_log *log, bool complete);

/* Ends an open log with this reason. If the log is not open, records the whole call as refused. */
void call_log_fail(struct call_log *log, const struct call_log_facts *facts, enum reason reason);

/* As call_log_fail(), and also returns the HTTP answer for the client, which lives in `arena`. */
struct refusal_answer call_log_refuse(struct call_log *log, const struct call_log_facts *facts,
                                      const struct failure *failure, struct arena *arena);
