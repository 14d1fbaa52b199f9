#include "policy/inspect/specs/graphql.h"

#include "policy/inspect/value_rule.h"

const struct act_kind act_query = {"query", "query", act_weigh_allow, NULL};
const struct act_kind act_mutation = {"mutation", "mutation", act_weigh_name, NULL};
const struct act_kind act_subscription = {"subscription", "subscription", act_weigh_name, NULL};

const struct inspector_spec graphql_spec = {
	.name = "graphql",
	.reason = REASON_GRAPHQL_OPERATION,
	.acts = (const struct act_kind *const[]){&act_query, &act_mutation, &act_subscription,
                                             VALUE_ACTS, NULL},
	.key = "graphql",
	.place_key = "endpoint",
	.example = "api.github.com/graphql",
	.keys = {{"mutations", ENTRY_NAMES, LIST_ALLOWED},
             {"write", ENTRY_WRITE_NAMES, LIST_ALLOWED},
             {"ask", ENTRY_NAMES, LIST_ASKED},
             {.name = "arguments", .type = ENTRY_ARGUMENTS}},
	.methods = "GET POST",
	.usual_path_end = "/graphql",
};
