#include "daemon/console/routes.h"

#include "base/json/writer.h"
#include "base/memory.h"
#include "base/os/clock.h"
#include "base/text/number.h"
#include "daemon/api/routes.h"
#include "daemon/console/assets.h"
#include "daemon/console/response.h"

enum {
	NAME_MAX_LENGTH = 32
};

/*
 * The decisions that the page can post to /api/daemons/NAME/pending/ID/ACTION. The page can also
 * list pending requests, and can reach no other part of the control API.
 */
static const struct decision {
	struct slice action;
	const char *route;
	struct slice body;
} decisions[] = {
	{SLICE_INIT("approve"), "approve", SLICE_INIT("{}")},
	{SLICE_INIT("grant"), "approve", SLICE_INIT("{\"for\":\"10m\"}")},
	{SLICE_INIT("refuse"), "refuse", SLICE_INIT("{}")},
};

static bool is_request_for(const struct message *head, const char *method, const char *path)
{
	return slice_equal(head->method, slice_of(method)) && slice_equal(head->path, slice_of(path));
}

static const char *type_of(struct slice name)
{
	if (slice_ends_with(name, SLICE(".js")))
		return "text/javascript; charset=utf-8";
	if (slice_ends_with(name, SLICE(".css")))
		return "text/css; charset=utf-8";
	return slice_ends_with(name, SLICE(".svg")) ? "image/svg+xml" : "text/html; charset=utf-8";
}

/* The page's files hold nothing from the log, so they need no key. */
static bool serve_asset(struct console_request *request, const struct message *head)
{
	struct slice name = is_request_for(head, "GET", "/") ? SLICE("/index.html") : head->path;

	for (const struct asset *asset = console_assets; asset->path.length; asset++) {
		if (slice_equal(head->method, SLICE("GET")) && slice_equal(name, asset->path)) {
			response_send(request, 200, type_of(name), asset->text);
			return true;
		}
	}
	return false;
}

static void open_session(struct console *console, struct console_request *request,
                         const struct message *head)
{
	char storage[128];
	struct buffer json = buffer_fixed(storage, sizeof storage);

	if (!gate_redeem(&console->gate, head)) {
		response_refuse(request, 401, "this link is wrong, or has been used");
		return;
	}
	notice("the link has been used");
	httpd_protect(&request->http);
	jsonw_open(&json, NULL, '{');
	jsonw_string(&json, "key", secret_reveal(&console->gate.key));
	jsonw_close(&json, '}');
	response_send_json(request, &json);
}

static void serve_news(const struct console *console, struct console_request *request,
                       struct slice query)
{
	SCOPED(buffer_release) struct buffer json = buffer_growing(SIZE_MAX / 2);
	uint64_t after;

	if (!slice_take_prefix(&query, SLICE("?after=")) || !number_parse(query, UINT64_MAX, &after)) {
		response_refuse(request, 400, "the query must be ?after=NUMBER");
		return;
	}
	jsonw_open(&json, NULL, '{');
	jsonw_open(&json, "daemons", '[');
	api_call_list_daemons(&json, console->control_folder);
	jsonw_close(&json, ']');
	follower_write(&json, &console->follower, after);
	jsonw_close(&json, '}');
	response_send_json(request, &json);
}

/* Takes a segment that is safe in a file's name and in a URL, and the slash after it. */
static bool take_name(struct slice *path, struct slice *name)
{
	if (!slice_cut(path, '/', name) || name->length == 0 || name->length > NAME_MAX_LENGTH)
		return false;
	for (size_t i = 0; i < name->length; i++)
		if (!ascii_is_letter(name->data[i]) && !ascii_is_digit(name->data[i]))
			return false;
	return true;
}

static bool forward_decision(struct console_request *request, struct api_call_request *call,
                             struct slice rest)
{
	struct slice id;

	if (!take_name(&rest, &id))
		return false;
	for (const struct decision *it = decisions; it < decisions + COUNT_OF(decisions); it++) {
		if (!slice_equal(rest, it->action))
			continue;

		SCOPED(memory_release)
		char *path = memory_format(API_PENDING "/%.*s/%s", SLICE_ARGS(id), it->route);
		call->path = slice_of(path);
		call->body = it->body;
		response_forward(request, call);
		return true;
	}
	return false;
}

static bool forward_to_daemon(const struct console *console, struct console_request *request,
                              const struct message *head)
{
	struct api_call_request call = {.folder = console->control_folder, .method = head->method};
	struct slice rest = head->path;

	if (!slice_take_prefix(&rest, SLICE("/api/daemons/")) || !take_name(&rest, &call.daemon))
		return false;
	if (slice_equal(head->method, SLICE("POST")))
		return slice_take_prefix(&rest, SLICE("pending/")) &&
		       forward_decision(request, &call, rest);
	if (!slice_equal(head->method, SLICE("GET")) || !slice_equal(rest, SLICE("pending")))
		return false;
	call.path = SLICE(API_PENDING);
	response_forward(request, &call);
	return true;
}

static void serve_admitted(const struct console *console, struct console_request *request,
                           const struct message *head)
{
	httpd_protect(&request->http);
	if (is_request_for(head, "GET", "/api/news"))
		serve_news(console, request, head->query);
	else if (!forward_to_daemon(console, request, head))
		response_refuse(request, 404, "the console has nothing here");
}

static void serve(struct httpd_request *http, const struct message *head)
{
	struct console *console = CONTAINER_OF(http->httpd, struct console, httpd);
	struct console_request *request = CONTAINER_OF(http, struct console_request, http);
	const char *refusal = gate_check_origin(&console->gate, head);

	if (head->body != BODY_NONE)
		response_refuse(request, 400, "the console takes no request with a body");
	else if (refusal)
		response_refuse(request, 403, refusal);
	else if (is_request_for(head, "POST", "/api/session"))
		open_session(console, request, head);
	else if (gate_admits(&console->gate, head))
		serve_admitted(console, request, head);
	else if (!serve_asset(request, head))
		response_refuse(request, 401, "open the link that `keymoat console` printed");
}

static void refuse_malformed(struct httpd_request *http, const char *cause)
{
	response_refuse(CONTAINER_OF(http, struct console_request, http), 400, cause);
}

static void release(struct httpd_request *http)
{
	response_cancel(CONTAINER_OF(http, struct console_request, http));
}

const struct httpd_options console_routes = {
	.request_size = sizeof(struct console_request),
	.connections_max = 128,
	.evicts_oldest = true, /* so that idle connections cannot keep the page out */
	.protected_max = 16,
	.timeout = 30 * SECOND,
	.serve = serve,
	.refuse_malformed = refuse_malformed,
	.release = release,
};
