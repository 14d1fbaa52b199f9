/* A request to the control API, and the functions that routes use to read it and answer it. */
#pragma once

#include "daemon/httpd/httpd.h"
#include "daemon/keeper/sandboxes/sandbox_manager.h"
#include "daemon/keeper/secrets/refresher.h"
#include "daemon/keeper/workers/issuer.h"

#include <jansson.h>

/* The components that the API exposes. */
struct api_services {
	const struct runtime *runtime;
	struct attachments *attachments;
	struct grants *grants;
	struct issuer *issuer;
	struct pending *pending;
	struct refresher *refresher;
	struct sandbox_manager *sandbox_manager;
	const struct slots *slots;
	struct workers *workers;
	bool (*reload)(struct api_services *services, const char *user, struct error *error);
};

/* The state of a route that answers later. It is freed with the request. */
struct control_job {
	void (*free)(struct control_job *job);
};

struct control_request {
	struct httpd_request http;
	struct api_services *services;
	const char *user;

	/* These last until api_route() returns. */
	struct slice id;    /* the path segment that the route's pattern has in braces */
	struct slice query; /* with its question mark */
	json_t *json;       /* the body, once api_unpack() has read it */

	struct sync_waiter sync; /* for a route that answers once the workers have its change */
	char *delayed_answer;
	struct control_job *job; /* or NULL */
};

/* Returns an empty buffer with the size limit of an answer. */
struct buffer api_buffer(void);

/* Answers with 200, or with 500 if `json` has overflowed. */
void api_answer(struct control_request *request, const struct buffer *json);

/* The same, but a 200 is sent only once every worker has confirmed every change so far. */
void api_answer_synced(struct control_request *request, const struct buffer *json);

/*
 * Adds `warnings` to an open JSON object. They are about the grant's rule or, if `grant` is NULL,
 * about the policy's rules.
 */
void api_write_warnings(struct buffer *out, const struct policy *policy,
                        const struct active_grant *grant);

/* When a function below returns false or NULL, it has already answered with an error. */

#define api_malformed(request, ...)                                                                \
	(api_fail(request, 400, "malformed", __VA_ARGS__), error_failed())

void api_fail(struct control_request *request, unsigned status, const char *code,
              const char *format, ...) PRINTF(4, 5);

/*
 * Reads the body as json_unpack() does, and refuses unknown keys. A missing body counts as an empty
 * object. `what` names the expected body in errors, as in "an attachment". The strings last until
 * the route returns.
 */
MUST_USE bool api_unpack(struct control_request *request, const char *what, const char *format,
                         ...);

/* Parses `text`, the value of `key`, as a duration above zero, such as "10m". */
MUST_USE bool api_read_duration(struct control_request *request, const char *key, const char *text,
                                int64_t *milliseconds);

MUST_USE bool api_is_serving(struct control_request *request);

/* Answers with 404 if there is no such sandbox. */
MUST_USE const struct sandbox *api_find_sandbox(struct control_request *request, struct slice name);

/* Calls grants_add(), and answers with 422 if that fails. */
MUST_USE const struct active_grant *api_grant(struct control_request *request,
                                              const struct grant_request *wanted);
