/* Parses an executable GraphQL document. Each function returns false for bad syntax. */
#pragma once

#include "daemon/inspect/graphql/graphql_lexer.h"

enum {
	GRAPHQL_DEPTH_MAX = 128
};

enum graphql_kind {
	GRAPHQL_QUERY,
	GRAPHQL_MUTATION,
	GRAPHQL_SUBSCRIPTION,
	GRAPHQL_FRAGMENT,
};

/* Reads a definition up to its selections. `name` may come out empty. */
MUST_USE bool graphql_take_heading(struct graphql_lexer *lexer, enum graphql_kind *kind,
                                   struct slice *name);

/* Start with `{.lexer = lexer}` at the opening brace. The set has ended when `depth` is 0 again. */
struct graphql_selections {
	struct graphql_lexer *lexer;
	size_t depth;
	size_t root_depth; /* the depth of the root field whose selections are open, or 0 */
};

/*
 * A field or a spread at the root of a definition, which includes its inline fragments. At most one
 * member is set, and neither is set for a selection inside a field.
 */
struct graphql_root {
	struct slice field, spread;
};

/* Reads one selection up to its own selections, or one brace. */
MUST_USE bool graphql_take_selection(struct graphql_selections *selections,
                                     struct graphql_root *root);
