/* The console's responses: its own, and those that it forwards from a daemon. */
#pragma once

#include "daemon/api/async_client.h"
#include "daemon/httpd/httpd.h"

struct console_request {
	struct httpd_request http;
	struct api_call api_call;
	struct task forwarding;
};

void response_send(struct console_request *request, unsigned status, const char *type,
                   struct slice body);
void response_send_json(struct console_request *request, const struct buffer *json);
void response_refuse(struct console_request *request, unsigned status, const char *message);

/* Makes a call to a daemon, and later responds with the daemon's answer. */
void response_forward(struct console_request *request, const struct api_call_request *call);

/* Abandons that call, if there is one. */
void response_cancel(struct console_request *request);
