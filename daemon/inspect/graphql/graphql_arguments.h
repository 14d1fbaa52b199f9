/*
 * Finds the values that the `arguments` of the entries name, in each field at the root of a
 * mutation or a subscription. Variables and their defaults are put in first.
 */
#pragma once

#include "daemon/inspect/graphql/graphql_lexer.h"
#include "daemon/inspect/graphql/graphql_variables.h"

/* It is in the call's arena. Returns NULL if no entry has `arguments`. */
MUST_USE struct graphql_arguments *graphql_arguments_new(struct inspection *inspection);
void graphql_arguments_release(struct graphql_arguments *arguments); /* takes NULL too */

struct graphql_variables *graphql_arguments_variables(struct graphql_arguments *arguments);

/*
 * These note the parts of the next request's document, which is borrowed and must turn out valid.
 * The lexer is at the start of an operation, or at the token after a field's name.
 */
void graphql_arguments_add_operation(struct graphql_arguments *arguments,
                                     struct graphql_lexer lexer);
MUST_USE bool graphql_arguments_add_field(struct graphql_arguments *arguments, struct slice name,
                                          struct graphql_lexer lexer, struct failure *failure);

/* Does a bounded step of reading those parts. With PARSE_DONE, the request's acts are added. */
MUST_USE enum progress graphql_arguments_step(struct graphql_arguments *arguments,
                                              struct failure *failure);
