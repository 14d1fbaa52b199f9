/* Searches a request's URL and fields. A credential in its own place on its own service is no leak.
 */
#pragma once

#include "daemon/inspect/leak/leaks.h"
#include "daemon/wire/http/message.h"
#include "policy/policy.h"

/* Returns the target's path with each match masked, for the record. A copy lives in the arena. */
struct slice leak_head_search(struct leaks *leaks, const struct sandbox *sandbox,
                              const struct target *target, const struct message *request);

void leak_head_search_trailers(struct leaks *leaks, const struct fields *trailers);
