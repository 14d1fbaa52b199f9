#include "daemon/wire/http/request.h"
#include "tests/unit/daemon/fixture.h"

#define HEAD(start, host, fields) start " HTTP/1.1\r\nHost: " host "\r\n" fields "\r\n"
#define TUNNEL "https://a.test"

/* The scheme, port, Host for the origin and override; or the reason. */
static const struct {
	const char *tunnel, *head, *expected;
} targets[] = {
	{NULL, HEAD("GET http://a.test/", "a.test", ""), "http 80 a.test "},
	{NULL, HEAD("GET HTTPS://A.Test./", "a.TEST", ""), "https 443 a.test "},
	{NULL, HEAD("GET http://a.test/", "a.test:80", ""), "http 80 a.test:80 "},
	{NULL, HEAD("GET http://[::1]:81/", "[0::1]:81", ""), "http 81 [::1]:81 "},
	{NULL, "GET http://a.test/ HTTP/1.0\r\n\r\n", "http 80 a.test "},
	{NULL, HEAD("GET /", "a.test", ""), "malformed"},
	{NULL, HEAD("GET ftp://a.test/", "a.test", ""), "malformed"},
	{NULL, HEAD("GET http://b.test@a.test/", "a.test", ""), "malformed"},
	{NULL, HEAD("GET http://a.test:0/", "a.test", ""), "malformed"},
	{NULL, HEAD("GET http://a.test/", "", ""), "malformed"},
	{NULL, HEAD("connect http://a.test/", "a.test", ""), "malformed"},
	{NULL, HEAD("GET http://a.test/", "b.test", ""), "authority_mismatch"},
	{NULL, HEAD("GET http://a.test:81/", "a.test", ""), "authority_mismatch"},
	{TUNNEL, HEAD("GET /", "a.test:443", ""), "https 443 a.test:443 "},
	{TUNNEL, HEAD("GET https://a.test/", "a.test", ""), "https 443 a.test "},
	{TUNNEL, HEAD("GET /", "b.test", ""), "authority_mismatch"},
	{TUNNEL, HEAD("GET /", "a.test:80", ""), "authority_mismatch"},
	{TUNNEL, HEAD("GET https://b.test/", "a.test", ""), "authority_mismatch"},
	{TUNNEL, HEAD("GET http://a.test:443/", "a.test", ""), "authority_mismatch"},
	{TUNNEL, HEAD("CONNECT a.test:443", "a.test", ""), "malformed"},
	{TUNNEL, HEAD("GET /", "a.test", "X_HTTP_Method: PUT\r\nx-method-override: PUT\r\n"),
     "https 443 a.test PUT"},
	{TUNNEL, HEAD("GET /", "a.test", "X-HTTP-Method: PUT\r\nX-Method-Override: GET\r\n"),
     "malformed"},
	{TUNNEL, HEAD("GET /", "a.test", "X-HTTP-Method-Override: GET, PUT\r\n"), "malformed"},
	{TUNNEL, HEAD("GET /?a=1&%24httpMethod=POST", "a.test", ""), "https 443 a.test POST"},
	{TUNNEL, HEAD("GET /?a=1;_METHOD=put&", "a.test", ""), "https 443 a.test put"},
	{TUNNEL, HEAD("GET /?pay_method=a&_method=&_method_of_payment=b", "a.test", ""),
     "https 443 a.test "},
	{TUNNEL, HEAD("GET /?$httpHeaders=Accept:a", "a.test", ""), "https 443 a.test "},
	{TUNNEL, HEAD("GET /?$httpHeaders=X-HTTP-%4dethod-Override:PUT", "a.test", ""), "malformed"},
	{TUNNEL, HEAD("GET /?_method=P%55T", "a.test", ""), "malformed"},
	{TUNNEL, HEAD("GET /?_method=PUT", "a.test", "X-HTTP-Method: GET\r\n"), "malformed"},
};

START_TEST(every_authority_must_agree)
{
	SCOPED(arena_release) struct arena arena = {0};
	SCOPED(buffer_release) struct buffer out = buffer_growing(1000);
	struct message request = fixture_request(targets[_i].head, &arena);
	struct origin tunnel = fixture_target(TUNNEL).origin;
	struct target target = {0};
	struct failure failure;

	if (request_target(&request, targets[_i].tunnel ? &tunnel : NULL, &target, &failure)) {
		buffer_format(&out, "%s %u ", scheme_name(target.origin.scheme), target.origin.port);
		request_format_host(&out, &request, &target.origin);
		buffer_format(&out, " %.*s", SLICE_ARGS(target.override));
		assert_slice(target.method, "GET");
		assert_slice(target.path, "/");
	} else {
		buffer_add_text(&out, reason_info(failure.reason)->name);
	}
	assert_slice(buffer_slice(&out), targets[_i].expected);
}

static const struct {
	const char *head;
	bool repeatable, expects_continue;
} manners[] = {
	{HEAD("GET /", "a.test", ""), true, false},
	{HEAD("DELETE /", "a.test", "Expect: other\r\n"), true, false},
	{HEAD("PUT /", "a.test", "Content-Length: 0\r\n"), true, false},
	{HEAD("PUT /", "a.test", "Content-Length: 1\r\nexpect: 100-Continue\r\n"), false, true},
	{HEAD("GET /", "a.test", "Transfer-Encoding: chunked\r\n"), false, false},
	{HEAD("GET /", "a.test", "X-HTTP-Method: POST\r\n"), false, false},
	{HEAD("POST /", "a.test", ""), false, false},
	{HEAD("get /", "a.test", ""), false, false},
};

START_TEST(only_harmless_requests_repeat)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct message request = fixture_request(manners[_i].head, &arena);
	struct origin tunnel = fixture_target(TUNNEL).origin;
	struct target target = {0};
	struct failure failure;

	ck_assert(request_target(&request, &tunnel, &target, &failure));
	ck_assert(request_is_repeatable(&request, &target) == manners[_i].repeatable);
	ck_assert(request_expects_continue(&request) == manners[_i].expects_continue);
}

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, every_authority_must_agree, targets);
	unit_add_rows(tests, only_harmless_requests_repeat, manners);
}
