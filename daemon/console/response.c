#include "daemon/console/response.h"

#include "base/json/writer.h"

#define JSON_TYPE "application/json"

/* Requiring Trusted Types with no policy leaves the page no way to turn a string into script. */
#define CONTENT_POLICY                                                                             \
	"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "                    \
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "            \
	"require-trusted-types-for 'script'; trusted-types 'none'"

void response_send(struct console_request *request, unsigned status, const char *type,
                   struct slice body)
{
	struct field fields[] = {
		{SLICE("Content-Type"), slice_of(type)},
		{SLICE("Content-Security-Policy"), SLICE(CONTENT_POLICY)},
		{SLICE("Cache-Control"), SLICE("no-store")},
		{SLICE("Cross-Origin-Opener-Policy"), SLICE("same-origin")},
		{SLICE("Cross-Origin-Resource-Policy"), SLICE("same-origin")},
		{SLICE("Referrer-Policy"), SLICE("same-origin")},
		{SLICE("X-Content-Type-Options"), SLICE("nosniff")},
		{SLICE("WWW-Authenticate"), SLICE("Bearer")},
	};
	size_t count = COUNT_OF(fields) - (status == 401 ? 0 : 1);

	httpd_respond(&request->http, status, (struct fields){fields, count}, body);
}

void response_send_json(struct console_request *request, const struct buffer *json)
{
	response_send(request, 200, JSON_TYPE, buffer_slice(json));
}

void response_refuse(struct console_request *request, unsigned status, const char *message)
{
	SCOPED(buffer_release) struct buffer json = buffer_growing(REQUEST_HEAD_MAX);

	jsonw_open(&json, NULL, '{');
	jsonw_text(&json, "message", message);
	jsonw_close(&json, '}');
	response_send(request, status, JSON_TYPE, buffer_slice(&json));
}

static void forward_answer(struct task *task)
{
	struct console_request *request = CONTAINER_OF(task, struct console_request, forwarding);
	struct control_reply answer;

	if (!api_call_finish(&request->api_call, &answer))
		return;
	if (answer.status)
		response_send(request, answer.status, JSON_TYPE, answer.body);
	else
		response_refuse(request, 502, "the daemon gave no valid answer");
	response_cancel(request);
}

void response_forward(struct console_request *request, const struct api_call_request *call)
{
	request->forwarding.run = forward_answer;
	if (!api_call_start(&request->api_call, call, &request->forwarding))
		response_refuse(request, 503, "the daemon has stopped");
}

void response_cancel(struct console_request *request)
{
	api_call_close(&request->api_call);
	task_cancel(&request->forwarding);
}
