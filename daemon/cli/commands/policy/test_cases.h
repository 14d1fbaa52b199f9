/* Reads the file of `keymoat test`: a YAML list of calls, each with its expected verdict. */
#pragma once

#include "daemon/cli/commands/policy/explain_call.h"

struct test_case {
	unsigned line;
	const char *name; /* its own, or else its call as written */
	const struct sandbox *sandbox;
	struct explained_call call;
	const char *expect; /* as explain_verdict_name() gives it */
	const char *reason; /* the name of the expected refusal's reason, or NULL for any */
};

struct test_cases {
	struct test_case *items;
	size_t count; /* at least one */
};

/* The cases live in `arena`, and borrow from `policy`. */
MUST_USE bool test_cases_read(const char *path, const struct policy *policy, struct arena *arena,
                              struct test_cases *cases, struct error *error);
