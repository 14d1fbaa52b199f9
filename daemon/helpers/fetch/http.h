/* One request to a source's endpoint, by the way that `upstream` gives. It follows no redirect. */
#pragma once

#include "broker/sources/post.h"
#include "daemon/helpers/fetch/fetch.h"

struct http_request {
	const char *url;
	const char *headers[4]; /* whole lines; any may be NULL */
	struct slice body;      /* makes it a POST */
};

struct http_answer {
	long status;      /* 0 if none came */
	json_t *document; /* NULL unless the body is a JSON object */
	int64_t asked;    /* a boot time */
};

/* Succeeds for a 2xx with a JSON object. `who` names the endpoint in errors: "Vault". */
MUST_USE bool http_call(struct fetch *fetch, const char *who, const struct http_request *request,
                        struct http_answer *answer, struct error *error);

void http_answer_release(struct http_answer *answer);

/* Answers posts from `input` on `output` until there are no more, and keeps connections open. */
void http_serve_posts(struct fetch *fetch, int input, int output);

/* Adds text as application/x-www-form-urlencoded has it, or a whole pair to such a form. */
void http_escape(struct buffer *out, struct slice text);
void http_form_add(struct buffer *form, const char *name, struct slice value);
