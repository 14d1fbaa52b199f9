/* Parses the parts of an executable GraphQL document, at most one token at a time. */
#pragma once

#include "daemon/inspect/graphql/graphql_lexer.h"

#include <stdint.h>

enum {
	GRAPHQL_DEPTH_MAX = 128
};

enum graphql_kind {
	GRAPHQL_QUERY,
	GRAPHQL_MUTATION,
	GRAPHQL_SUBSCRIPTION,
	GRAPHQL_FRAGMENT,
};

/*
 * A field or a spread at the root of a definition, which includes its inline fragments. At most one
 * member is set.
 */
struct graphql_root {
	struct slice field, spread;
};

/* Set `lexer`, and zero the rest. */
struct graphql_parser {
	struct graphql_lexer lexer;
	enum graphql_kind kind;   /* from the latest heading */
	struct slice name;        /* the same; may be empty */
	struct graphql_root root; /* what the latest step found, if anything */

	/* Private. */
	struct slice field;
	size_t depth, nesting; /* of selections, and of a value or a type */
	size_t root_depth;     /* the depth of the root field whose selections are open, or 0 */
	bool is_constant;      /* no variable may be used here */
	size_t goal_count;
	uint8_t goals[3 * GRAPHQL_DEPTH_MAX + 32]; /* what must still come; the next one is last */
};

/* These start a part at the lexer's current token. A heading is a definition up to its brace. */
void graphql_begin_heading(struct graphql_parser *parser);
void graphql_begin_selections(struct graphql_parser *parser);

static inline bool graphql_has_ended(const struct graphql_parser *parser)
{
	return parser->goal_count == 0;
}

/* Takes a step in a part that has not ended, with a lexer that is not paused. False if invalid. */
MUST_USE bool graphql_parse(struct graphql_parser *parser);
