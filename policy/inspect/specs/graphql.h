/* The acts of a call to a GraphQL endpoint. Each comment says what the act's name is. */
#pragma once

#include "policy/inspect/inspector_spec.h"

extern const struct act_kind act_query;        /* the operation's name, if it has one */
extern const struct act_kind act_mutation;     /* one field at the root, never its alias */
extern const struct act_kind act_subscription; /* one field at the root, never its alias */
