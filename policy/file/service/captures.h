/* Reads a service's `captures`: the answers that carry a new credential, and where it may go. */
#pragma once

#include "policy/file/service/routes.h"

/* `into` is a struct service_spec. */
value_reader read_own_captures, read_mirrored_captures;

/* Fills in the use's captures. Call it after the use's mirrors are known. */
MUST_USE bool captures_bind(struct loader *loader, struct service_use *use);

/* Adds the routes whose purpose is to issue a token: those of captures that are not optional. */
MUST_USE bool captures_add_routes(struct loader *loader, struct rules_builder *rules,
                                  const struct service_use *use);
