#include "daemon/wire/websocket/websocket.h"
#include "daemon/wire/http/request.h"
#include "tests/unit/daemon/fixture.h"

/* The key and its proof are the example of RFC 6455, 1.3. */
#define KEY "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n"
#define PROOF "s3pPLMBiTxaQ9kYGzzhZRbK+xOo="
#define UPGRADE "Connection: keep-alive, Upgrade\r\nUpgrade: WebSocket\r\n"
#define HEAD(method, fields) method " https://a.test/ HTTP/1.1\r\nHost: a.test\r\n" fields "\r\n"

/* The method that rules see, or the reason. */
static const struct {
	const char *head, *expected;
} openings[] = {
	{HEAD("GET", UPGRADE KEY), "WS"},
	{HEAD("GET", "Upgrade: websocket\r\n" KEY), "GET"},
	{HEAD("GET", "Connection: Upgrade\r\nUpgrade: h2c\r\n" KEY), "GET"},
	{"GET https://a.test/ HTTP/1.0\r\n" UPGRADE KEY "\r\n", "GET"},
	{HEAD("GET", UPGRADE), "malformed"},
	{HEAD("GET", UPGRADE KEY KEY), "malformed"},
	{HEAD("GET", UPGRADE "Sec-WebSocket-Key: short\r\n"), "malformed"},
	{HEAD("GET", UPGRADE KEY "Content-Length: 1\r\n"), "malformed"},
	{HEAD("POST", UPGRADE KEY), "malformed"},
	{HEAD("WS", ""), "malformed"},
	{HEAD("ws", UPGRADE KEY), "malformed"},
	{HEAD("GET", "X-HTTP-Method: WS\r\n"), "malformed"},
};

START_TEST(only_a_proper_opening_is_ws)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct message request = fixture_request(openings[_i].head, &arena);
	struct target target = {0};
	struct failure failure;
	bool valid = request_target(&request, NULL, &target, &failure);

	assert_slice(valid ? target.method : slice_of(reason_info(failure.reason)->name),
	             openings[_i].expected);
}
END_TEST

static const struct {
	const char *head, *proof;
	size_t proofs;
	bool upgrades, valid;
} answers[] = {
	{HEAD("GET", UPGRADE KEY), PROOF, 1, true, true},
	{HEAD("GET", UPGRADE KEY), PROOF, 1, false, false},
	{HEAD("GET", UPGRADE KEY), PROOF, 0, true, false},
	{HEAD("GET", UPGRADE KEY), PROOF, 2, true, false},
	{HEAD("GET", UPGRADE KEY), "S3pPLMBiTxaQ9kYGzzhZRbK+xOo=", 1, true, false},
	{HEAD("GET", KEY), PROOF, 1, true, false},
};

START_TEST(a_101_must_prove_itself)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct message request = fixture_request(answers[_i].head, &arena);
	struct field proof = {SLICE("Sec-WebSocket-Accept"), slice_of(answers[_i].proof)};
	struct field fields[] = {proof, proof};
	struct message response = {
		.status = 101, .fields = {fields, answers[_i].proofs}, .websocket = answers[_i].upgrades};
	struct failure failure;

	ck_assert(websocket_check_response(&request, &response, &failure) == answers[_i].valid);
	ck_assert(answers[_i].valid || failure.reason == REASON_ORIGIN_MALFORMED);
}
END_TEST

static const struct {
	const char *keys, *call;
	enum reason reason;
} verdicts[] = {
	{"allow: a.test", "WS https://a.test/", REASON_NONE},
	{"allow: ws a.test/live", "WS https://a.test/live", REASON_NONE},
	{"allow: WS a.test/live", "WS https://a.test/other", REASON_NOT_ALLOWED},
	{"allow: WS a.test", "GET https://a.test/", REASON_NOT_ALLOWED},
	{"allow: GET POST a.test", "WS https://a.test/", REASON_NOT_ALLOWED},
	{"allow: a.test, deny: WS a.test", "WS https://a.test/", REASON_DENIED},
	{"allow: a.test, deny: WS a.test", "GET https://a.test/", REASON_NONE},
	{"allow: WS a.test, deny: GET a.test/live", "WS https://a.test/live", REASON_DENIED},
	{"allow: WS a.test, deny: POST a.test", "WS https://a.test/", REASON_NONE},
};

START_TEST(a_rule_with_methods_must_name_ws)
{
	SCOPED(policy_release) struct policy *policy = fixture_sandbox(verdicts[_i].keys);

	ck_assert_int_eq(fixture_reason(&policy->sandboxes[0], verdicts[_i].call), verdicts[_i].reason);
}
END_TEST

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, only_a_proper_opening_is_ws, openings);
	unit_add_rows(tests, a_101_must_prove_itself, answers);
	unit_add_rows(tests, a_rule_with_methods_must_name_ws, verdicts);
}
