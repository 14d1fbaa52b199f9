/* The parts that all grants at an OAuth 2 token endpoint share (RFC 6749, section 5). */
#pragma once

#include "daemon/helpers/fetch/http.h"

/* Posts the form. `authorization` is a header line, or NULL. */
MUST_USE bool oauth_ask(struct fetch *fetch, const char *url, const char *authorization,
                        struct slice form, struct http_answer *answer, struct error *error);

/* Moves a successful answer into the result. */
MUST_USE bool oauth_accept(struct http_answer *answer, struct fetch_result *result,
                           struct error *error);

/* The scopes, with spaces between them. It lives in the fetch's arena. */
struct slice oauth_scope(struct fetch *fetch);
