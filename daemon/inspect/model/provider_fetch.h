/* Searches a request to a model service for features that make the provider fetch an address. */
#pragma once

#include "daemon/inspect/json/json_pass.h"
#include "policy/inspect/fetches.h"

/* Listens to `pass`. `fetches` is borrowed. */
MUST_USE struct fetch_search *fetch_search_new(const struct fetches *fetches,
                                               struct json_pass *pass);
void fetch_search_free(struct fetch_search *search);

/* After a reload: the rest of the document is searched for these fetches. */
void fetch_search_renew(struct fetch_search *search, const struct fetches *fetches);

/*
 * The name of the first such feature, or nothing: "mcp_servers", "tools.type=web_search". The name
 * never holds an address.
 */
struct slice fetch_search_feature(const struct fetch_search *search);
