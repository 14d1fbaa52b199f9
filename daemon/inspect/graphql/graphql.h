/*
 * Lists all that a GraphQL document can do, whichever operation runs and whatever its directives
 * say.
 */
#pragma once

#include "daemon/wire/failure.h"
#include "daemon/wire/progress.h"
#include "policy/inspect/intent.h"

enum {
	GRAPHQL_DEFINITIONS_MAX = 16384
};

/*
 * Adds each query, and each field at the root of a mutation or a subscription, to `intent`. The
 * arguments are borrowed. graphql_document_free() takes NULL too.
 */
MUST_USE struct graphql_document *graphql_document_new(struct slice text, struct intent *intent,
                                                       struct arena *arena);
void graphql_document_free(struct graphql_document *document);

/* Before the first step: makes the steps read the arguments too. `arguments` may be NULL. */
struct graphql_arguments;
void graphql_document_check(struct graphql_document *document, struct graphql_arguments *arguments);

/* Does a bounded step of that work. Call it again only after PARSE_INCOMPLETE. */
MUST_USE enum progress graphql_document_step(struct graphql_document *document,
                                             struct failure *failure);

/* Takes all the steps. */
MUST_USE bool graphql_read(struct slice text, struct intent *intent, struct arena *arena,
                           struct failure *failure);
