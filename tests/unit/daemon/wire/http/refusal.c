#include "daemon/wire/http/refusal.h"
#include "tests/unit/daemon/fixture.h"
#include "tests/unit/scratch.h"

/* Writes the status, the phrase, the fields and the body on one line. */
static const char *compose(struct refusal refusal, const char *call, struct buffer *out)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct target target = call ? fixture_target(call) : (struct target){0};

	refusal.target = call ? &target : NULL;
	refusal.sandbox = "coder";
	refusal.id = "42";

	struct refusal_answer answer = refusal_compose(&refusal, &arena);
	struct message response = answer.response;
	struct slice body = answer.body;
	ck_assert(response.body == BODY_SIZED && response.has_length && response.length == body.length);
	buffer_format(out, "%u %.*s;", response.status, SLICE_ARGS(response.phrase));
	fixture_list_fields(out, &response.fields);
	buffer_format(out, " %.*s", SLICE_ARGS(body));
	return buffer_text(out);
}

static const struct {
	struct refusal refusal;
	const char *call, *part;
} rows[] = {
	{{.failure.reason = REASON_NOT_ALLOWED},
     "POST https://a.test/v1",
     "403 Forbidden; Content-Type=application/json Cache-Control=no-store Proxy-Status=keymoat; "
     "error=http_request_denied; details=\"not_allowed\" Keymoat-Reason=not_allowed "
     "{\"error\":\"not_allowed\",\"message\":\"keymoat: No rule lets sandbox coder call POST "
     "a.test/v1.\","
     "\"rule\":\"POST a.test/v1\",\"id\":\"42\"}\n"},
	{{.failure.reason = REASON_NOT_ALLOWED},
     "GET http://a.test:81/*",
     ":\"GET http://a.test:81/%2A\""},
	{{.failure.reason = REASON_NOT_ALLOWED},
     "GET https://a.test/../\"",
     "call GET https://a.test/../\\\".\",\"rule\":null"},
	{{.failure.reason = REASON_NOT_ALLOWED, .of_connect = true},
     "tcp://a.test:22",
     "403 Forbidden: keymoat needs the rule tcp://a.test:22;"},
	{{.failure.reason = REASON_DENIED, .of_connect = true},
     "https://a.test:444",
     "403 Forbidden: keymoat denies a.test:444;"},
	{{.failure.reason = REASON_DENIED, .deny_rule = "*.test"},
     "GET https://a.test/",
     "\"rule\":\"*.test\""},
	{{.failure.reason = REASON_NOT_APPROVED, .may_ask = true},
     "GET https://a.test/",
     "get it. To ask the user for a rule, POST {\\\"rule\\\": \\\"GET a.test/\\\", "},
	{{.failure.reason = REASON_NOT_ALLOWED, .may_ask = true}, "GET https://a.test/../", "/../.\","},
	{{.failure.reason = REASON_PRIVATE_ADDRESS}, "GET https://a.test/", "\"rule\":null"},
	{{.failure = {REASON_MALFORMED, "a cause"}}, NULL, "is malformed: a cause.\""},
	{{.failure = {REASON_TOO_LARGE, .status = 414}}, NULL, "414 URI Too Long;"},
	{{.failure.reason = REASON_UNKNOWN_SANDBOX}, NULL, " Proxy-Authenticate=Basic realm="},
	{{.failure.reason = REASON_OVER_BUDGET}, NULL, " Retry-After=1 "},
	{{.failure = {REASON_OVER_BUDGET, .retry_seconds = 3600}}, NULL, " Retry-After=3600 "},
};

START_TEST(refusals_say_what_to_do)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(4000);
	const char *text = compose(rows[_i].refusal, rows[_i].call, &out);

	assert_contains(text, rows[_i].part);
}

START_TEST(every_reason_has_a_phrase_and_a_sentence)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(4000);
	SCOPED(memory_release) char *field = memory_format("Reason=%s ", reason_info(_i)->name);
	const char *text = compose((struct refusal){.failure.reason = _i}, "GET https://a.test/", &out);

	assert_contains(text, field);
	ck_assert_msg(!strstr(text, " Refused;") && !strstr(text, "\"message\":\".\""), "%s", text);
}

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, refusals_say_what_to_do, rows);
	tcase_add_loop_test(tests, every_reason_has_a_phrase_and_a_sentence, 0, REASON_NONE);
}
