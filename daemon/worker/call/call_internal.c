#include "daemon/worker/call/call_internal.h"

#include "base/json/writer.h"
#include "daemon/inspect/json/strict_json.h"
#include "daemon/worker/call/call_end.h"
#include "daemon/worker/call/call_leaks.h"
#include "daemon/worker/call/call_state.h"
#include "daemon/worker/call/self_view.h"

enum {
	CALLS_A_SECOND = 100,
	REQUEST_BODY_MAX = 16 * 1024,
	ANSWER_MAX = 1024 * 1024,
};

static void answer(struct call *call, unsigned status, const char *phrase, struct buffer *json)
{
	struct field fields[] = {
		{SLICE("Content-Type"), SLICE("application/json")},
		{SLICE("Cache-Control"), SLICE("no-store")},
	};

	buffer_add_byte(json, '\n');
	call_answer(call,
	            (struct message){
					.status = status,
					.phrase = slice_of(phrase),
					.fields = {fields, COUNT_OF(fields)},
					.body = BODY_SIZED,
					.has_length = true,
					.length = buffer_length(json),
				},
	            buffer_slice(json));
}

static void answer_error(struct call *call, unsigned status, const char *phrase, const char *code,
                         const char *message)
{
	SCOPED(buffer_release) struct buffer json = buffer_growing(ANSWER_MAX);

	jsonw_open(&json, NULL, '{');
	jsonw_text(&json, "error", code);
	jsonw_text(&json, "message", message);
	jsonw_close(&json, '}');
	answer(call, status, phrase, &json);
}

static void on_reply(struct approval_waiter *approval_waiter, enum reply reply, struct slice id)
{
	SCOPED(buffer_release) struct buffer json = buffer_growing(ANSWER_MAX);
	struct call *call = CONTAINER_OF(approval_waiter, struct call, filing);
	struct failure failure = approval_requests_failure(reply);

	if (reply != REPLY_FILED) {
		call_fail(call, &failure);
		return;
	}
	jsonw_open(&json, NULL, '{');
	jsonw_string(&json, "id", id);
	jsonw_text(&json, "message",
	           "The request awaits the operator. If it is approved, the rule appears in `grants` "
	           "at http://" INTERNAL_HOST "/.");
	jsonw_close(&json, '}');
	answer(call, 202, "Accepted", &json);
}

static bool read_request(struct call *call, struct approval_request *approval_request,
                         struct error *error)
{
	struct arena *arena = &call->arena;
	struct failure failure;
	struct slice object;
	struct rule rule;

	if (!strict_json_read(buffer_slice(&call->kept), &object, &failure) ||
	    strict_json_kind(object) != STRICT_OBJECT)
		return error_set(error, "the body is not a JSON object with `rule` and `reason`");
	approval_request->rule = slice_trim(strict_json_text(strict_json_get(object, "rule"), arena));
	approval_request->reason =
		slice_trim(strict_json_text(strict_json_get(object, "reason"), arena));
	if (!approval_request->reason.length || !approval_request_is_valid(approval_request))
		return error_set(error,
		                 "`rule` takes 1 to %d bytes of printable ASCII, and `reason` 1 to %d "
		                 "without a NUL",
		                 APPROVAL_REQUEST_RULE_MAX, APPROVAL_REQUEST_REASON_MAX);
	if (!slice_equal(call_leaks_mask(call, approval_request->rule), approval_request->rule))
		return error_set(error, "`rule` has a secret in it, and rules are written to the log");
	approval_request->reason = call_leaks_mask(call, approval_request->reason);
	return rule_parse_grant(approval_request->rule, arena, &rule, error);
}

void internal_end(struct call *call)
{
	struct client *client = call->client;
	struct approval_request approval_request = {.kind = APPROVAL_REQUEST_REQUEST,
	                                            .sandbox = slice_of(client->tenant->name)};
	struct failure failure;
	struct error error;

	call->filing.replied = on_reply;
	if (!read_request(call, &approval_request, &error))
		answer_error(call, 400, "Bad Request", "malformed", error.text);
	else if (!approval_requests_ask(client->services->approval_requests, &call->filing,
	                                &approval_request, &failure))
		call_fail(call, &failure);
}

void internal_body(struct call *call, struct slice data)
{
	buffer_add(&call->kept, data);
	if (call->kept.overflowed)
		answer_error(call, 413, "Content Too Large", "too_large", "the body is over 16 KiB");
}

static void take_request(struct call *call)
{
	call->kept.limit = REQUEST_BODY_MAX;
	call_await_body(call);
	if (call_is_received(call))
		internal_end(call);
	else
		call_send_continue(call);
}

static void show(struct call *call)
{
	SCOPED(buffer_release) struct buffer json = buffer_growing(ANSWER_MAX);

	self_view_write(&json, call->client->tenant);
	answer(call, 200, "OK", &json);
}

void internal_begin(struct call *call)
{
	static const struct {
		struct slice method, path;
		void (*serve)(struct call *call);
	} routes[] = {
		{SLICE_INIT("GET"), SLICE_INIT("/"), show},
		{SLICE_INIT("HEAD"), SLICE_INIT("/"), show},
		{SLICE_INIT("POST"), SLICE_INIT("/requests"), take_request},
		{SLICE_INIT("POST"), SLICE_INIT("/"), take_request},
	};

	call->state = CALL_INTERNAL;
	if (!rate_admit(budget_rate(call->client->tenant->budget, RATE_INTERNAL_CALLS), loop_now(),
	                CALLS_A_SECOND)) {
		call_fail(call, &(struct failure){.reason = REASON_OVER_BUDGET,
		                                  .cause = "it calls " INTERNAL_HOST " too often"});
		return;
	}
	for (size_t i = 0; i < COUNT_OF(routes); i++) {
		if (slice_equal(call->admission.target.method, routes[i].method) &&
		    slice_equal(call->admission.target.path, routes[i].path)) {
			routes[i].serve(call);
			return;
		}
	}
	answer_error(call, 404, "Not Found", "no_route", "there are only GET / and POST /requests");
}
