/*
 * The routes of the control API. Each resource has a file api_NAME.c, and each route has a row in
 * api.c. A route answers its request once, now or later.
 */
#pragma once

#include "daemon/keeper/api/api_request.h"

/* Runs the route for this method and path, or answers with 404. */
void api_route(struct control_request *request, struct slice method, struct slice path);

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
