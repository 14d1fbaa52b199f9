/*
 * Lists all that a GraphQL document can do, whichever operation runs and whatever its directives
 * say.
 */
#pragma once

#include "daemon/wire/failure.h"
#include "policy/inspect/intent.h"

enum {
	GRAPHQL_DEFINITIONS_MAX = 16384
};

/* Adds each query, and each field at the root of a mutation or a subscription. */
MUST_USE bool graphql_read(struct slice text, struct intent *intent, struct arena *arena,
                           struct failure *failure);
