/* Finds what in a request to a model service would have the provider fetch an address. */
#pragma once

#include "daemon/wire/failure.h"
#include "policy/inspect/fetches.h"

/*
 * Adds to `feature` the first such thing, if there is one: "mcp_servers", "tools.type=web_search".
 * That is never an address. False for JSON that cannot be judged.
 */
MUST_USE bool provider_fetch_find(const struct fetches *fetches, struct slice body,
                                  struct buffer *feature, struct failure *failure);
