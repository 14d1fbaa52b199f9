/*
 * Keeps the `variables` of each GraphQL request in a body, so that they can be put into its
 * document afterwards. A variable is kept as the list of events that a json_listener got for it.
 */
#pragma once

#include "base/reader.h"
#include "base/table.h"
#include "daemon/inspect/inspection.h"

/* Start it with graphql_variables_listen(), or leave it zero for a request that has no JSON. */
struct graphql_variables {
	struct json_listener listener;
	bool is_batch;
	bool are_unread; /* a request has them in a form that is not read, such as a string */
	size_t size;     /* roughly, the bytes of memory in use */
	uint32_t request;
	struct buffer events;
	struct table starts;
	struct arena arena;
};

struct variable_event {
	bool is_end;
	struct json_value value; /* a scalar has one event, with its text */
};

void graphql_variables_listen(struct graphql_variables *variables, struct json_pass *json);
void graphql_variables_release(struct graphql_variables *variables);

/* Fails if the variables were too large to be kept. */
MUST_USE bool graphql_variables_check(const struct graphql_variables *variables,
                                      struct failure *failure);

/* Sets `events` to start at a variable of the request with this index. False if it has none. */
MUST_USE bool graphql_variables_find(const struct graphql_variables *variables, uint32_t request,
                                     struct slice name, struct reader *events);

struct variable_event graphql_variables_next(struct reader *events);
