/* One call's account in the audit log, from the verdict to the end. */
#pragma once

#include "daemon/wire/http/refusal.h"
#include "daemon/worker/accept/client.h"

/* What a call is recorded with. All is borrowed for the one use. */
struct entry_facts {
	enum audit_kind kind;
	const struct target *target; /* its host may be empty */
	const struct rule *rule;
	const struct swap_plan *plan; /* may be NULL */
	unsigned flags;
};

struct entry {
	struct client *client;
	struct audit_id id;
	int64_t started;              /* steady, in microseconds */
	bool open;                    /* begun and not ended */
	struct audit_outcome outcome; /* the owner fills it as the call goes on */
	/* For the record, if the owner sets them before it is begun. They are borrowed. */
	struct slice grant, approved_by, trace_id, span_id, detail;
	struct journal_waiter waiter;
};

void entry_init(struct entry *entry, struct client *client);

/* As journal_begin(). */
MUST_USE bool entry_begin(struct entry *entry, const struct entry_facts *facts,
                          void (*resume)(struct journal_waiter *waiter, bool written));

/* Does nothing unless the entry is open. */
void entry_end(struct entry *entry, bool complete);

/* Ends an open entry with this failure, or records the whole call as refused. */
void entry_fail(struct entry *entry, const struct entry_facts *facts, enum reason reason);

/* As entry_fail(), for a client that is given an HTTP answer. It lives in `arena`. */
struct refusal_answer entry_refuse(struct entry *entry, const struct entry_facts *facts,
                                   const struct failure *failure, struct arena *arena);
