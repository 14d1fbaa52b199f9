/* One call's account in the audit log, from the verdict to the end. */
#pragma once

#include "daemon/wire/http/refusal.h"
#include "daemon/worker/client/client.h"

/* What a call is recorded with. All is borrowed for the one use. */
struct call_log_facts {
	enum audit_kind kind;
	const struct target *target; /* its host may be empty */
	const struct rule *rule;
	const struct swap_plan *plan; /* may be NULL */
	unsigned flags;
};

struct call_log {
	struct client *client;
	struct audit_id id;
	int64_t started;              /* steady, in microseconds */
	bool open;                    /* begun and not ended */
	struct audit_outcome outcome; /* the owner fills it as the call goes on */
	/* For the record, if the owner sets them before it is begun. They are borrowed. */
	struct slice grant, approved_by, trace_id, span_id, detail;
	struct audit_queue_waiter waiter;
};

void call_log_init(struct call_log *log, struct client *client);

/* As audit_queue_begin(). */
MUST_USE bool call_log_begin(struct call_log *log, const struct call_log_facts *facts,
                             void (*resume)(struct audit_queue_waiter *waiter, bool written));

/* Does nothing unless the entry is open. */
void call_log_end(struct call_log *log, bool complete);

/* Ends an open entry with this failure, or records the whole call as refused. */
void call_log_fail(struct call_log *log, const struct call_log_facts *facts, enum reason reason);

/* As call_log_fail(), for a client that is given an HTTP answer. It lives in `arena`. */
struct refusal_answer call_log_refuse(struct call_log *log, const struct call_log_facts *facts,
                                      const struct failure *failure, struct arena *arena);
