/* What awaits the operator, as `pending`, `approve` and `refuse` see it. */
#pragma once

#include "daemon/cli/commands/approvals/merged_list.h"

/* From every daemon, oldest first within each. */
MUST_USE int matters_get(const struct invocation *invocation, json_t **matters);

/* One line, and one more for each of a method override, an operation and a reason. */
void matter_print(const json_t *matter);

/* Each prints the id of the grant, if one is made. `lasting` is a valid duration, or NULL. */
MUST_USE int matter_approve(const struct invocation *invocation, const json_t *matter,
                            const char *lasting);
MUST_USE int matter_refuse(const struct invocation *invocation, const json_t *matter);
