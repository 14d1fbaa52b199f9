#include "daemon/keeper/api/api_request.h"

#include "base/json/writer.h"
#include "base/memory.h"
#include "base/text/number.h"
#include "policy/warn/warn_rule.h"

#include <stdio.h>

enum {
	ANSWER_MAX = 7 * 1024 * 1024,
	WARNINGS_MAX = 100,
};

struct buffer api_buffer(void)
{
	return buffer_growing(ANSWER_MAX);
}

struct warning_list {
	struct buffer *out;
	size_t count;
};

static void write_warning(const char *source, const char *message, void *context)
{
	struct warning_list *list = context;

	if (list->count++ >= WARNINGS_MAX)
		return;
	jsonw_open(list->out, NULL, '{');
	jsonw_text(list->out, "source", source);
	jsonw_text(list->out, "message", message);
	jsonw_close(list->out, '}');
}

void api_write_warnings(struct buffer *out, const struct policy *policy,
                        const struct active_grant *grant)
{
	struct warning_list list = {.out = out};

	jsonw_open(out, "warnings", '[');
	if (grant)
		rule_warn(policy, grant->grant.rules->rules, write_warning, &list);
	else
		policy_warn_rules(policy, write_warning, &list);
	jsonw_close(out, ']');
}

static void respond(struct control_request *request, unsigned status, struct slice json)
{
	struct field type = {SLICE("Content-Type"), SLICE("application/json")};

	httpd_respond(&request->http, status, (struct fields){&type, 1}, json);
}

static void on_synced(struct sync_waiter *waiter)
{
	struct control_request *request = CONTAINER_OF(waiter, struct control_request, sync);

	respond(request, 200, slice_of(request->delayed_answer));
}

void api_fail(struct control_request *request, unsigned status, const char *code,
              const char *format, ...)
{
	SCOPED(buffer_release) struct buffer json = buffer_growing(8 * sizeof(struct error));
	struct error error;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error.text, sizeof error.text, format, arguments);
	va_end(arguments);
	jsonw_open(&json, NULL, '{');
	jsonw_text(&json, "error", code);
	jsonw_text(&json, "message", error.text);
	jsonw_close(&json, '}');
	respond(request, status, buffer_slice(&json));
}

static bool fits(struct control_request *request, const struct buffer *json)
{
	if (json->overflowed)
		api_fail(request, 500, "too_large", "the answer is over 7 MiB");
	return !json->overflowed;
}

void api_answer(struct control_request *request, const struct buffer *json)
{
	if (fits(request, json))
		respond(request, 200, buffer_slice(json));
}

void api_answer_synced(struct control_request *request, const struct buffer *json)
{
	if (!fits(request, json))
		return;
	request->delayed_answer = slice_duplicate(buffer_slice(json));
	request->sync.done = on_synced;
	workers_await(request->services->workers, &request->sync);
}

bool api_unpack(struct control_request *request, const char *what, const char *format, ...)
{
	struct slice body = request->http.body.length ? request->http.body : SLICE("{}");
	json_error_t fault;
	va_list arguments;

	if (!request->json)
		request->json = json_loadb(body.data, body.length, JSON_REJECT_DUPLICATES, NULL);
	if (!request->json)
		return api_malformed(request, "the body is not JSON");
	va_start(arguments, format);
	int result = json_vunpack_ex(request->json, &fault, JSON_STRICT, format, arguments);
	va_end(arguments);
	return result == 0 || api_malformed(request, "the body is not %s: %s", what, fault.text);
}

bool api_read_duration(struct control_request *request, const char *key, const char *text,
                       int64_t *milliseconds)
{
	return (number_parse_duration(slice_of(text), milliseconds) && *milliseconds > 0) ||
	       api_malformed(request, "`%s` needs " NUMBER_DURATION_WANTED, key);
}

bool api_is_serving(struct control_request *request)
{
	if (request->services->runtime->phase == KEEPER_STOPPING)
		api_fail(request, 503, "stopping", "keymoat is stopping");
	return request->services->runtime->phase != KEEPER_STOPPING;
}

const struct sandbox *api_find_sandbox(struct control_request *request, struct slice name)
{
	struct error error;
	const struct sandbox *sandbox =
		policy_find_sandbox(request->services->runtime->snapshot->policy, name, &error);

	if (!sandbox)
		api_fail(request, 404, "no_sandbox", "%s", error.text);
	return sandbox;
}
