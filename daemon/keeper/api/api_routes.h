/*
 * What the routes of the control API share, and the routes themselves. Each resource has a file
 * api_NAME.c, and each route a row in api.c. A route answers once, now or later.
 */
#pragma once

#include "daemon/keeper/keeper.h"

#include <jansson.h>

/* Room for an answer. */
struct buffer api_buffer(void);

/* Each answers with 200, or with 500 if `json` has overflowed. */
void api_answer(struct control_request *request, const struct buffer *json);

/* This one first waits until every worker has every change so far. */
void api_answer_synced(struct control_request *request, const struct buffer *json);

/* Adds `warnings` to an open object: of this grant's rule, or for NULL of the policy's rules. */
void api_write_warnings(struct buffer *out, const struct keeper *keeper,
                        const struct active_grant *grant);

/* Those below that return false have answered with an error. */

#define api_malformed(request, ...)                                                                \
	(api_fail(request, 400, "malformed", __VA_ARGS__), error_failed())

void api_fail(struct control_request *request, unsigned status, const char *code,
              const char *format, ...) PRINTF(4, 5);

/*
 * Reads the body as json_unpack() does, and refuses unknown keys. No body is an empty object.
 * `what` is for the error: "an attachment". Strings last until the route returns.
 */
MUST_USE bool api_unpack(struct control_request *request, const char *what, const char *format,
                         ...);

/* Reads the value of `key`, such as "10m". It must not be zero. */
MUST_USE bool api_read_duration(struct control_request *request, const char *key, const char *text,
                                int64_t *milliseconds);

MUST_USE bool api_is_serving(struct control_request *request);

/* NULL, with 404, if there is none. */
MUST_USE const struct sandbox *api_find_sandbox(struct control_request *request, struct slice name);

/* As grants_add(), with 422 for NULL. */
MUST_USE const struct active_grant *api_grant(struct control_request *request,
                                              const struct grant_order *order);

void api_get_status(struct control_request *request);
void api_post_reload(struct control_request *request);
void api_get_ca(struct control_request *request);
void api_post_ca_reload(struct control_request *request);

void api_get_sandboxes(struct control_request *request);
void api_post_sandbox(struct control_request *request);
void api_get_sandbox(struct control_request *request);
void api_delete_sandbox(struct control_request *request);

void api_post_attachment(struct control_request *request);
void api_delete_attachment(struct control_request *request);

void api_get_grants(struct control_request *request);
void api_post_grant(struct control_request *request);
void api_delete_grant(struct control_request *request);

void api_get_pending(struct control_request *request);
void api_post_approval(struct control_request *request);
void api_post_refusal(struct control_request *request);
