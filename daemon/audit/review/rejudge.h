/* A recorded call, judged again by today's file with the daemon's own verdicts. */
#pragma once

#include "daemon/audit/read/entry.h"
#include "policy/decide/decide.h"

/* From the mildest. */
enum judgement_kind {
	JUDGED_ALLOW,
	JUDGED_ASK,
	JUDGED_UNKNOWN, /* the record lacks something that the verdict would rest on */
	JUDGED_DENY,
};

enum {
	JUDGED_ACT_SHOWN = 120
};

struct judgement {
	enum judgement_kind kind;
	enum reason reason;
	const struct rule *rule;        /* NULL if a mode decided, or nothing did */
	const struct binding *binding;  /* the entry that binds a call which is not refused, or NULL */
	char act[JUDGED_ACT_SHOWN + 1]; /* what an entry refuses or asks about, in any bytes; or "" */
	bool learned;
};

/* "allow", "ask" or "deny". */
const char *judgement_name(enum judgement_kind kind);

/*
 * The names in the file whose rules bind a call: its sandbox, or the template of one that was made
 * at run time, and then the same for each ancestor. They borrow from the call.
 */
struct lineage {
	struct slice names[1 + POLICY_ANCESTORS_MAX];
	size_t count;
};

struct lineage rejudge_lineage(const struct audit_entry *call);

/* What a request or a tunnel asked for; it borrows from the call. False if that is not known. */
MUST_USE bool rejudge_target(const struct audit_entry *call, struct target *target);

/* By one sandbox's rules and entries, whatever its ancestors say. */
MUST_USE struct judgement rejudge(const struct sandbox *sandbox, const struct audit_entry *call);

/* Whether it was refused for what it does, by a `git`, `graphql` or `mcp` entry or a service. */
bool rejudge_was_bound(const struct audit_entry *call);

/* Whether the file's rules or entries refused it, and not a guard, a budget, a person or a failure.
 */
bool rejudge_was_ruled_out(const struct audit_entry *call);

/* NULL unless the sandbox holds a secret of this name. */
const struct secret_spec *rejudge_secret(const struct sandbox *sandbox, struct slice name);
