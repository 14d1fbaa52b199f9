/*
 * Splits a GraphQL document in UTF-8 into tokens (the specification, 2.1). It also refuses the few
 * spellings on which servers disagree about where a string or a comment ends.
 */
#pragma once

#include "base/slice.h"

enum graphql_token {
	GRAPHQL_END,
	GRAPHQL_INVALID, /* every later token is invalid too */
	GRAPHQL_PAUSED,  /* within a long string, comment or blank space: advance again */
	GRAPHQL_PUNCTUATOR,
	GRAPHQL_NAME,
	GRAPHQL_NUMBER,
	GRAPHQL_STRING,
};

/* Start with `{.rest = document}`, and advance once. A copy resumes at the same token. */
struct graphql_lexer {
	struct slice rest;
	enum graphql_token token;
	struct slice text;

	/* Private. */
	enum {
		GRAPHQL_BETWEEN_TOKENS,
		GRAPHQL_IN_COMMENT,
		GRAPHQL_IN_STRING,
		GRAPHQL_IN_BLOCK_STRING,
	} state;
};

void graphql_advance(struct graphql_lexer *lexer);
