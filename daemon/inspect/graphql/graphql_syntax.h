/* The grammar of an executable GraphQL document. Each function is false for bad syntax. */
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

/* Start with `{.lexer = lexer}` at the opening brace. It has ended when `depth` is 0 again. */
struct graphql_selections {
	struct graphql_lexer *lexer;
	size_t depth;
	size_t root_depth; /* of the field at the root whose selections are open, or 0 */
};

/* At most one is set, and neither for what lies within a field. Inline fragments hide nothing. */
struct graphql_root {
	struct slice field, spread;
};

/* Reads one selection up to its own selections, or one brace. */
MUST_USE bool graphql_take_selection(struct graphql_selections *selections,
                                     struct graphql_root *root);
