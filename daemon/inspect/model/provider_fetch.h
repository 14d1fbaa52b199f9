/* Searches a request to a model service for features that make the provider fetch an address. */
#pragma once

#include "daemon/wire/failure.h"
#include "policy/inspect/fetches.h"

/*
 * Adds the name of the first such feature to `feature`: "mcp_servers", "tools.type=web_search". The
 * name never holds an address. Returns false for JSON that cannot be judged.
 */
MUST_USE bool provider_fetch_find(const struct fetches *fetches, struct slice body,
                                  struct buffer *feature, struct failure *failure);
