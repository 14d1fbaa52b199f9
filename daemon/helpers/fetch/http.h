/* Makes HTTP requests to a source's endpoint, routed as `upstream` says. It follows no redirect. */
#pragma once

#include "broker/sources/post.h"
#include "daemon/helpers/fetch/fetch.h"

struct http_request {
	const char *url;
	const char *headers[4]; /* whole lines; any may be NULL */
	struct slice body;      /* with a body, the request is a POST */
};

struct http_answer {
	long status;      /* 0 if none came */
	json_t *document; /* NULL unless the body is a JSON object */
	int64_t asked;    /* when the request was sent, by the boot clock */
};

/* Succeeds for a 2xx with a JSON object. `who` names the endpoint in errors: "Vault". */
MUST_USE bool http_call(struct fetch *fetch, const char *who, const struct http_request *request,
                        struct http_answer *answer, struct error *error);

void http_answer_release(struct http_answer *answer);

/*
 * Sends each request that is read from `input`, and writes its result to `output`, until the input
 * ends. Connections stay open between requests.
 */
void http_serve_posts(struct fetch *fetch, int input, int output);

/* The first adds text in application/x-www-form-urlencoded form, and the second a whole pair. */
void http_escape(struct buffer *out, struct slice text);
void http_form_add(struct buffer *form, const char *name, struct slice value);
