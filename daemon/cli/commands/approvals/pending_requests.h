/* Lists and decides the requests that await approval, for `pending`, `approve` and `refuse`. */
#pragma once

#include "daemon/cli/daemons.h"

/*
 * Collects the requests of every daemon, or of the one that --run names. Those of one daemon come
 * oldest first. With --follow, no daemon need be running.
 */
MUST_USE int pending_requests_get(const struct invocation *invocation, json_t **requests);

/* Prints one line, and a further line for each other part, such as the query and the body. */
void pending_request_print(const json_t *request);

/* The same without the body. */
void pending_request_print_head(const json_t *request);

/* What an approval allows besides the one call. The zero value allows nothing more. */
struct approval_scope {
	const char *duration; /* valid, or NULL */
	bool host, always;
};

/* These print the grant's id if a grant results, except under `pending --follow`. */
MUST_USE int pending_request_approve(const struct invocation *invocation, const json_t *request,
                                     struct approval_scope scope);
MUST_USE int pending_request_refuse(const struct invocation *invocation, const json_t *request);
