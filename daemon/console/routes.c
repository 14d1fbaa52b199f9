#include "daemon/console/routes.h"

#include "base/json/writer.h"
#include "base/memory.h"
#include "base/os/clock.h"
#include "base/text/number.h"
#include "daemon/api/async_client.h"
#include "daemon/api/routes.h"
#include "daemon/console/assets.h"

#define JSON_TYPE "application/json"

/* Requiring Trusted Types with no policy leaves the page no way to turn a string into script. */
#define CONTENT_POLICY                                                                             \
	"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "                    \
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "            \
	"require-trusted-types-for 'script'; trusted-types 'none'"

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

struct console_request {
	struct httpd_request http;
	struct stream daemon; /* open while a forwarded call waits for its answer */
	struct task forwarding;
};

static void respond(struct console_request *request, unsigned status, const char *type,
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

static void respond_json(struct console_request *request, const struct buffer *json)
{
	respond(request, 200, JSON_TYPE, buffer_slice(json));
}

static void refuse(struct console_request *request, unsigned status, const char *message)
{
	SCOPED(buffer_release) struct buffer json = buffer_growing(REQUEST_HEAD_MAX);

	jsonw_open(&json, NULL, '{');
	jsonw_text(&json, "message", message);
	jsonw_close(&json, '}');
	respond(request, status, JSON_TYPE, buffer_slice(&json));
}

static void forward_answer(struct task *task)
{
	struct console_request *request = CONTAINER_OF(task, struct console_request, forwarding);
	struct control_reply answer;

	if (!api_call_finish(&request->daemon, &answer))
		return;
	if (answer.status)
		respond(request, answer.status, JSON_TYPE, answer.body);
	else
		refuse(request, 502, "the daemon gave no valid answer");
	stream_close(&request->daemon, false);
	task_cancel(task);
}

/* Makes a call to a daemon, and later responds with the daemon's answer. */
static void forward(struct console_request *request, const struct api_call_request *call)
{
	request->forwarding.run = forward_answer;
	if (!api_call_start(&request->daemon, call, &request->forwarding))
		refuse(request, 503, "the daemon has stopped");
}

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
			respond(request, 200, type_of(name), asset->text);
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
		refuse(request, 401, "this link is wrong, or has been used");
		return;
	}
	notice("the link has been used");
	httpd_protect(&request->http);
	jsonw_open(&json, NULL, '{');
	jsonw_string(&json, "key", secret_reveal(&console->gate.key));
	jsonw_close(&json, '}');
	respond_json(request, &json);
}

static void serve_news(const struct console *console, struct console_request *request,
                       struct slice query)
{
	SCOPED(buffer_release) struct buffer json = buffer_growing(SIZE_MAX / 2);
	uint64_t after;

	if (!slice_take_prefix(&query, SLICE("?after=")) || !number_parse(query, UINT64_MAX, &after)) {
		refuse(request, 400, "the query must be ?after=NUMBER");
		return;
	}
	jsonw_open(&json, NULL, '{');
	jsonw_open(&json, "daemons", '[');
	api_call_list_daemons(&json, console->control_folder);
	jsonw_close(&json, ']');
	follower_write(&json, &console->follower, after);
	jsonw_close(&json, '}');
	respond_json(request, &json);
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
		forward(request, call);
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
	forward(request, &call);
	return true;
}

static void serve_admitted(const struct console *console, struct console_request *request,
                           const struct message *head)
{
	httpd_protect(&request->http);
	if (is_request_for(head, "GET", "/api/news"))
		serve_news(console, request, head->query);
	else if (!forward_to_daemon(console, request, head))
		refuse(request, 404, "the console has nothing here");
}

static void serve(struct httpd_request *http, const struct message *head)
{
	struct console *console = CONTAINER_OF(http->httpd, struct console, httpd);
	struct console_request *request = CONTAINER_OF(http, struct console_request, http);
	const char *refusal = gate_check_origin(&console->gate, head);

	if (head->body != BODY_NONE)
		refuse(request, 400, "the console takes no request with a body");
	else if (refusal)
		refuse(request, 403, refusal);
	else if (is_request_for(head, "POST", "/api/session"))
		open_session(console, request, head);
	else if (gate_admits(&console->gate, head))
		serve_admitted(console, request, head);
	else if (!serve_asset(request, head))
		refuse(request, 401, "open the link that `keymoat console` printed");
}

static void refuse_malformed(struct httpd_request *http, const char *cause)
{
	refuse(CONTAINER_OF(http, struct console_request, http), 400, cause);
}

static void release(struct httpd_request *http)
{
	struct console_request *request = CONTAINER_OF(http, struct console_request, http);

	stream_close(&request->daemon, false);
	task_cancel(&request->forwarding);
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
