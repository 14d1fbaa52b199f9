/* Lists and decides the requests that await approval, for `pending`, `approve` and `refuse`. */
#pragma once

#include "daemon/cli/daemons.h"

/* Collects the requests of every daemon. Those of one daemon come oldest first. */
MUST_USE int pending_requests_get(const struct invocation *invocation, json_t **requests);

/* Prints one line, plus a line each for a method override, an operation and a reason. */
void pending_request_print(const json_t *request);

/* These print the grant's id if a grant results. `grant_for` is a valid duration, or NULL. */
MUST_USE int pending_request_approve(const struct invocation *invocation, const json_t *request,
                                     const char *grant_for);
MUST_USE int pending_request_refuse(const struct invocation *invocation, const json_t *request);
