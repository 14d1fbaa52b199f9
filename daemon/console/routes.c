#include "base/json/writer.h"
#include "base/memory.h"
#include "base/text/number.h"
#include "daemon/console/assets.h"
#include "daemon/console/console.h"
#include "daemon/keeper/api/api.h"

enum {
	NAME_MAX_LENGTH = 32
};

/*
 * All that the page can ask of a daemon, at /api/daemons/NAME/pending and /ID/ACTION below that.
 * No other part of the control API is within its reach.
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

static bool asks(const struct message *request, const char *method, const char *path)
{
	return slice_equal(request->method, slice_of(method)) &&
	       slice_equal(request->path, slice_of(path));
}

static const char *type_of(struct slice name)
{
	if (slice_ends_with(name, SLICE(".js")))
		return "text/javascript; charset=utf-8";
	if (slice_ends_with(name, SLICE(".css")))
		return "text/css; charset=utf-8";
	return slice_ends_with(name, SLICE(".svg")) ? "image/svg+xml" : "text/html; charset=utf-8";
}

/* These hold nothing of the log, so they need no key. */
static bool serve_asset(struct visit *visit, const struct message *request)
{
	struct slice name = asks(request, "GET", "/") ? SLICE("/index.html") : request->path;

	for (const struct asset *asset = console_assets; asset->path.length; asset++) {
		if (slice_equal(request->method, SLICE("GET")) && slice_equal(name, asset->path)) {
			visit_answer(visit, 200, type_of(name), asset->text);
			return true;
		}
	}
	return false;
}

static void open_session(struct console *console, struct visit *visit,
                         const struct message *request)
{
	char storage[128];
	struct buffer json = buffer_fixed(storage, sizeof storage);

	if (!gate_redeem(&console->gate, request)) {
		visit_refuse(visit, 401, "this link is wrong, or has been used");
		return;
	}
	notice("the link has been used");
	visit_admit(visit);
	jsonw_open(&json, NULL, '{');
	jsonw_string(&json, "key", secret_reveal(&console->gate.key));
	jsonw_close(&json, '}');
	visit_answer_json(visit, &json);
}

static void tell_news(const struct console *console, struct visit *visit, struct slice query)
{
	SCOPED(buffer_release) struct buffer json = buffer_growing(SIZE_MAX / 2);
	uint64_t after;

	if (!slice_take_prefix(&query, SLICE("?after=")) || !number_parse(query, UINT64_MAX, &after)) {
		visit_refuse(visit, 400, "the query must be ?after=NUMBER");
		return;
	}
	jsonw_open(&json, NULL, '{');
	jsonw_open(&json, "daemons", '[');
	api_call_list_daemons(&json, console->control_folder);
	jsonw_close(&json, ']');
	follower_write(&json, &console->follower, after);
	jsonw_close(&json, '}');
	visit_answer_json(visit, &json);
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

static bool api_call_decision(struct visit *visit, struct api_call_request *relayed,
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
		relayed->path = slice_of(path);
		relayed->body = it->body;
		visit_api_call(visit, relayed);
		return true;
	}
	return false;
}

static bool api_call(const struct console *console, struct visit *visit,
                     const struct message *request)
{
	struct api_call_request relayed = {.folder = console->control_folder,
	                                   .method = request->method};
	struct slice rest = request->path;

	if (!slice_take_prefix(&rest, SLICE("/api/daemons/")) || !take_name(&rest, &relayed.daemon))
		return false;
	if (slice_equal(request->method, SLICE("POST")))
		return slice_take_prefix(&rest, SLICE("pending/")) &&
		       api_call_decision(visit, &relayed, rest);
	if (!slice_equal(request->method, SLICE("GET")) || !slice_equal(rest, SLICE("pending")))
		return false;
	relayed.path = SLICE(API_PENDING);
	visit_api_call(visit, &relayed);
	return true;
}

static void serve_admitted(const struct console *console, struct visit *visit,
                           const struct message *request)
{
	visit_admit(visit);
	if (asks(request, "GET", "/api/news"))
		tell_news(console, visit, request->query);
	else if (!api_call(console, visit, request))
		visit_refuse(visit, 404, "the console has nothing here");
}

void console_route(struct visit *visit, const struct message *request)
{
	struct console *console = CONTAINER_OF(visit->all, struct console, visits);
	const char *objection = gate_objection(&console->gate, request);

	if (objection)
		visit_refuse(visit, 403, objection);
	else if (asks(request, "POST", "/api/session"))
		open_session(console, visit, request);
	else if (gate_admits(&console->gate, request))
		serve_admitted(console, visit, request);
	else if (!serve_asset(visit, request))
		visit_refuse(visit, 401, "open the link that `keymoat console` printed");
}
