/* Judges a call that a person has written down, without sending it, for `explain` and `test`. */
#pragma once

#include "base/fields.h"
#include "policy/decide/decide.h"

/* The slices are borrowed. */
struct explained_call {
	struct fields fields;
	struct slice body;
	bool is_whole; /* the body is known, even if it is empty; otherwise only the URL is judged */

	struct target target;
	struct slice query;
	struct slice leaks;     /* set by explain_judge(): a JSON array, or empty */
	const char *not_judged; /* set by explain_judge(): what could still refuse the call, or NULL */
};

/* Fills the target and the query. Set the other members first. `method` may be empty. */
MUST_USE bool explain_parse(struct explained_call *call, struct slice method, struct slice url,
                            struct arena *arena, struct error *error);

/* `*cause` says why the body could not be parsed, or is NULL. All results live in `arena`. */
struct verdict explain_judge(const struct sandbox *sandbox, struct explained_call *call,
                             struct arena *arena, const char **cause);

/* Whether the call gets an answer without approval, from its origin or from keymoat.internal. */
bool explain_is_served(const struct verdict *verdict);

/* Returns "allow", "ask" or "deny". */
const char *explain_verdict_name(const struct verdict *verdict);
