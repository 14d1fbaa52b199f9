/* Turns a parsed request into the target that the policy judges. */
#pragma once

#include "daemon/wire/http/message.h"
#include "policy/net/target.h"

/*
 * Fills a zero target, which borrows the request. `tunnel` is the one origin of the tunnel that
 * the request came through, or NULL; every authority that the request names must agree with it.
 * After a failure the target holds what could be read, and may have an empty host.
 */
MUST_USE bool request_target(const struct message *request, const struct origin *tunnel,
                             struct target *target, struct failure *failure);

/* Writes the Host field for the origin. It has a default port only if the client wrote one. */
void request_format_host(struct buffer *out, const struct message *request,
                         const struct origin *origin);

/* Whether sending the request twice does no more than sending it once (RFC 9110, 9.2.2). */
bool request_is_repeatable(const struct message *request, const struct target *target);

bool request_expects_continue(const struct message *request);

/* Whether an origin expects a body with this method. */
bool request_takes_body(const struct message *request);
