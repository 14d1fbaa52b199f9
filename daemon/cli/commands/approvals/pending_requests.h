/* What awaits the operator, as `pending`, `approve` and `refuse` see it. */
#pragma once

#include "daemon/cli/daemons.h"

/* From every daemon, oldest first within each. */
MUST_USE int pending_requests_get(const struct invocation *invocation, json_t **requests);

/* One line, and one more for each of a method override, an operation and a reason. */
void pending_request_print(const json_t *request);

/* Each prints the id of the grant, if one is made. `lasting` is a valid duration, or NULL. */
MUST_USE int pending_request_approve(const struct invocation *invocation, const json_t *request,
                                     const char *grant_for);
MUST_USE int pending_request_refuse(const struct invocation *invocation, const json_t *request);
