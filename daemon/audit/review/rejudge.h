/* Decides a recorded call again under the present configuration, with the daemon's own code. */
#pragma once

#include "daemon/audit/read/entry.h"
#include "policy/decide/decide.h"

/* In order from the least strict to the strictest. */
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
	const struct rule *rule; /* NULL if a mode decided, or nothing did */
	/* The entry that applies, if the call is not refused; or NULL. */
	const struct binding *binding;
	char act[JUDGED_ACT_SHOWN + 1]; /* what an entry refuses or asks about, in any bytes; or "" */
	bool learned;
};

/* "allow", "ask" or "deny". */
const char *judgement_name(enum judgement_kind kind);

/*
 * The configured sandboxes whose rules apply to a call. The first is the call's own sandbox, or its
 * template if it is dynamic. The same follows for each ancestor. The names borrow from the call.
 */
struct sandbox_names {
	struct slice names[1 + POLICY_ANCESTORS_MAX];
	size_t count;
};

struct sandbox_names rejudge_sandboxes(const struct audit_entry *call);

/* Gives the target of a request or tunnel, borrowed from the call. False if it is unknown. */
MUST_USE bool rejudge_target(const struct audit_entry *call, struct target *target);

/* Decides by one sandbox's rules and entries, ignoring its ancestors. */
MUST_USE struct judgement rejudge(const struct sandbox *sandbox, const struct audit_entry *call);

/* Whether a `git`, `graphql` or `mcp` entry, or a service, refused the call for its content. */
bool rejudge_was_bound(const struct audit_entry *call);

/* Whether rules or entries refused the call, rather than a guard, budget, person or failure. */
bool rejudge_was_ruled_out(const struct audit_entry *call);

/* NULL unless the sandbox holds a secret of this name. */
const struct secret_spec *rejudge_secret(const struct sandbox *sandbox, struct slice name);
