/* The routes of the control socket. */
#pragma once

#include "daemon/keeper/api/control.h"

#define API_STATUS "/v1/status"
#define API_RELOAD "/v1/reload"
#define API_CA_RELOAD "/v1/ca/reload"
#define API_SANDBOXES "/v1/sandboxes"
#define API_GRANTS "/v1/grants"
#define API_PENDING "/v1/pending"

/*
 * POST takes `sandbox`, `netns` and perhaps `pid`, and brings the sockets of `enum netns_socket`,
 * then a pidfd if there is a `pid`. DELETE takes "/ID". Both answer with the attachment.
 */
#define API_ATTACHMENTS "/v1/attachments"

/* Answers the request, now or later. */
void api_route(struct control_request *request, struct slice method, struct slice path);
