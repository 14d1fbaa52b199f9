#include "tests/unit/policy/fixture.h"

/*
 * A call written "/path" goes to https://h, and the default method is GET. Commas separate calls.
 */
static const struct row {
	const char *keys;
	const char *allowed, *not_allowed, *denied, *ambiguous;
} rows[] = {
	{
		"",
		.not_allowed = "/,tls://h,tcp://h:1",
	},
	{
		"allow: [], deny: []",
		.not_allowed = "/",
	},
	{
		"allow: H.",
		.allowed = "/,DELETE /x,get /,/a/../b,//,GET https://h",
		.not_allowed = "GET http://h/,GET https://h:8443/,GET https://a.h/,GET "
					   "https://hh/,tls://h,tcp://h:443",
		.denied = "TRACE /,track /,POST+Trace /",
	},
	{
		"allow: 'https://h/'",
		.allowed = "/x/y",
	},
	{
		"allow: ['http://h', 'h:8443']",
		.allowed = "GET http://h/,GET https://h:8443/",
		.not_allowed = "/,GET http://h:8443/,GET https://h:80/",
	},
	{
		"allow: '*.a.com'",
		.allowed = "GET https://x.a.com/,GET https://x.y.a.com/",
		.not_allowed = "GET https://a.com/,GET https://xa.com/,GET https://x.a.com.b/",
	},
	{
		"allow: GET *",
		.allowed = "/,GET https://x.y/",
		.not_allowed = "HEAD /,GET https://8.8.8.8/,GET https://[2606::1]/,GET http://h/",
	},
	{
		"allow: ['[2001:DB8::0:1]', 10.0.0.1]",
		.allowed = "GET https://[2001:db8::1]/,GET https://10.0.0.1/",
		.not_allowed = "GET https://[::ffff:10.0.0.1]/",
	},
	{
		"allow: ['*.B\xc3\x9c"
		"cher.de', 'fa\xc3\x9f.de']",
		.allowed = "GET https://a.xn--bcher-kva.de/,GET https://xn--fa-hia.de/",
		.not_allowed = "GET https://fass.de/",
	},
	{
		"allow: get  head h/v2/**",
		.allowed = "/v2,/v2/,HEAD /v2/a/b,/%762/a,GET+head /v2",
		.not_allowed = "/v2x,/V2,/v2%2Fa,/,POST /v2,get /v2,GET+PUT /v2,PUT+GET /v2",
	},
	{
		"allow: GET h/",
		.allowed = "/,GET https://h",
		.not_allowed = "/x",
	},
	{
		"allow: h/a",
		.allowed = "/a",
		.not_allowed = "/a/,/a;x,/A,/a/b,/%2561",
	},
	{
		"allow: h/a/",
		.allowed = "/a/",
		.not_allowed = "/a",
	},
	{
		"allow: h/r/*/i",
		.allowed = "/r/a/i,/r/a%2Fb/i,/r/*/i",
		.not_allowed = "/r/i,/r/a/b/i,/r/a%2Fi",
	},
	{
		"allow: h/r/*",
		.allowed = "/r/a",
		.not_allowed = "/r,/r/,/r/a/",
	},
	{
		"allow: h/a%2A",
		.allowed = "/a*,/a%2a",
		.not_allowed = "/ab,/a",
	},
	{
		"allow: h/@s%2Fn",
		.allowed = "/@s%2fn,/%40s%2Fn",
		.not_allowed = "/@s/n",
	},
	{
		"allow: [h/a*a, h/v*-*.tgz]",
		.allowed = "/aa,/aba,/v-.tgz,/v1-2-3.tgz.tgz",
		.not_allowed = "/a,/a/a,/v1.tgz,/v-.tgzx",
	},
	{
		"allow: [h/**/*.whl, h/p/**/q/**]",
		.allowed = "/a.whl,/a/b/c.whl,/p/q,/p/a/q/q/b",
		.not_allowed = "/a.whl/b,/p/a,/q",
	},
	{
		"allow: [h/a/b/c, h/*/b/d]",
		.allowed = "/a/b/c,/a/b/d",
		.not_allowed = "/x/b/c",
	},
	{
		"allow: [GET h, DELETE h/x]",
		.allowed = "GET+DELETE /x",
		.not_allowed = "GET+DELETE /y",
	},
	{
		"allow: h/a/**",
		.allowed = "/a/...,/a/..b,/a/.x;y,/a/%2F%2F,/a/100%,/a/;x,/a/./b,/a//b",
		.ambiguous =
			"/a/..,/./a/b,/a/%2e%2E/b,/a/.%2e,/a/..;x/b,/a/..%3Bx/b,/a/..%2Fb,/a/b%2f..%2f..,/a/"
			"%252e%252e/b,/a/%25%32%65,/a\\b,/a/%5c,//a,/a/;/b,/a/%00,/a/b#c,/a/b?c",
	},
	{
		"allow: ['http://h', 'https://h/a']",
		.ambiguous = "GET http://h/..",
	},
	{
		"allow: [h, x], deny: h/a",
		.allowed = "GET https://x//",
		.ambiguous = "/b/../a",
	},
	{
		"allow: [h, 'http://h', 'h:1', 'tls://h:2', 'tcp://h:3'], deny: h",
		.denied = "/,//,GET http://h/,GET https://h:1/,tls://h:2,tcp://h:3",
	},
	{
		"allow: [h, 'http://h:81'], deny: 'http://*'",
		.allowed = "/",
		.denied = "GET http://h:81/",
	},
	{
		"allow: [h, 'http://h:1'], deny: 'h:1'",
		.allowed = "/",
		.denied = "GET http://h:1/",
	},
	{
		"allow: 10.0.0.1, deny: DELETE *",
		.allowed = "GET https://10.0.0.1/",
		.denied = "DELETE https://10.0.0.1/",
	},
	{
		"allow: ['*.h', h], deny: '*.a.h'",
		.allowed = "/,GET https://a.h/",
		.denied = "GET https://b.c.a.h/",
	},
	{
		"allow: h, deny: DELETE h",
		.allowed = "/",
		.denied = "DELETE /,delete /,POST+DeLeTe /,DELETE+GET /",
	},
	{
		"allow: h, deny: h/Admin/x",
		.allowed = "/admin,/admin/xy,/admin/x/y",
		.denied = "/admin/x,/ADMIN/X/,/%61dmin/%58,/admin%2fx,/admin%2F%2Fx%2F,/%2561dmin/x,/"
				  "admin;a/x;b=c,/admin%3Ba/x,/admin;a%2Fb/x,/admin;a%2Fx,/admin/x/;a",
	},
	{
		"allow: h, deny: h/r/*/i/",
		.allowed = "/r/a/b/i",
		.denied = "/r/a/i,/r/a%2Fb/i,/r%2Fa%2Fi,/r%2Fa%252Fb%2Fi,/r/a%2Fb;c/i;d",
	},
	{
		"allow: h, deny: h/p/a%2Fb/**",
		.allowed = "/p/a",
		.denied = "/p/a%2fb,/p/a/b/c,/p%2Fa%2Fb",
	},
	{
		"allow: h, deny: GET h/",
		.allowed = "/a",
		.denied = "/,/;a,/%2F",
	},
	{
		"allow: ['tls://*.h', 'tcp://h:22']",
		.allowed = "tls://a.h,tcp://h:22",
		.not_allowed = "tls://h,tls://a.h:1,tcp://a.h:443,tls://h:22,GET https://a.h/",
	},
	{
		"allow: ['tls://h', 'tcp://h:443', 'tcp://h:22'], deny: 'https://h'",
		.allowed = "tcp://h:22",
		.denied = "tls://h,tcp://h:443",
	},
	{
		"allow: [h, 'tcp://h:22'], deny: 'tcp://*'",
		.allowed = "/",
		.denied = "tcp://h:22",
	},
};

static void expect(const struct sandbox *sandbox, const char *calls, enum reason reason)
{
	for (struct slice rest = slice_of(calls), call; rest.length;) {
		slice_cut(&rest, ',', &call);

		size_t slash = slice_find(call, SLICE("/"));
		bool is_whole = slash && call.data[slash - 1] == ':';
		SCOPED(memory_release)
		char *text =
			memory_format("%s%.*s%s%.*s", slash ? "" : "GET ", SLICE_ARGS(slice_head(call, slash)),
		                  is_whole ? "" : "https://h", SLICE_ARGS(slice_skip(call, slash)));
		struct target target = fixture_target(text);
		struct verdict verdict = policy_decide(sandbox, &target);

		ck_assert_msg(verdict.reason == reason, "%s: reason %d, not %d", text, verdict.reason,
		              reason);
		ck_assert(verdict_allows(&verdict) == (reason == REASON_NONE));
		ck_assert(verdict.permit.target == (reason == REASON_NONE ? &target : NULL));
	}
}

START_TEST(judges_calls)
{
	SCOPED(policy_release) struct policy *policy = fixture_sandbox(rows[_i].keys);

	expect(policy->sandboxes, rows[_i].allowed, REASON_NONE);
	expect(policy->sandboxes, rows[_i].not_allowed, REASON_NOT_ALLOWED);
	expect(policy->sandboxes, rows[_i].denied, REASON_DENIED);
	expect(policy->sandboxes, rows[_i].ambiguous, REASON_AMBIGUOUS_PATH);
}
END_TEST

START_TEST(refuses_malformed_targets)
{
	SCOPED(policy_release)
	struct policy *policy = fixture_sandbox("allow: ['*', OPTIONS 10.0.0.1/]");
	struct target target = fixture_target("OPTIONS https://10.0.0.1");

	ck_assert(policy_decide(policy->sandboxes, &(struct target){0}).reason == REASON_MALFORMED);
	expect(policy->sandboxes, "https://h/,GET+(x) /", REASON_MALFORMED);
	target.path = SLICE("x");
	ck_assert(policy_decide(policy->sandboxes, &target).reason == REASON_MALFORMED);
	target.path = SLICE("*");
	ck_assert(policy_decide(policy->sandboxes, &target).reason == REASON_NONE);
}
END_TEST

static const char *const narrowest_first[] = {
	"GET a.b.c/x/y", "a.b.c/x/y", "a.b.c/x/*", "a.b.c/x/**", "GET a.b.c",
	"GET PUT a.b.c", "a.b.c",     "*.b.c/x/y", "*.c",        "*",
};

START_TEST(reports_the_most_specific_rule)
{
	struct target target = fixture_target("GET https://a.b.c/x/y");
	size_t first = (size_t)_i, last = COUNT_OF(narrowest_first) - 1;

	for (int reversed = 0; reversed < 2; reversed++) {
		SCOPED(buffer_release) struct buffer keys = buffer_growing(1000);
		buffer_add_text(&keys, "allow: [");
		for (size_t i = first; i <= last; i++)
			buffer_format(&keys, "'%s',\n ", narrowest_first[reversed ? first + last - i : i]);
		buffer_add_text(&keys, "]");

		SCOPED(policy_release) struct policy *policy = fixture_sandbox(buffer_text(&keys));
		ck_assert_str_eq(policy_decide(policy->sandboxes, &target).rule->text, narrowest_first[_i]);
	}
}
END_TEST

static const struct {
	const char *origin;
	enum reason reason;
	bool reaches_host;
} origin_verdicts[] = {
	{"https://open", REASON_NONE, true},    {"http://open", REASON_NOT_ALLOWED, true},
	{"https://shut", REASON_DENIED, false}, {"https://all", REASON_DENIED, false},
	{"https://half", REASON_DENIED, true},  {"https://other", REASON_NOT_ALLOWED, false},
	{"tcp://db:1", REASON_NONE, true},
};

START_TEST(foresees_at_connect)
{
	SCOPED(policy_release)
	struct policy *policy =
		fixture_sandbox("allow: [GET open/x, shut, all, half, 'http://half', 'tcp://db:1'],"
	                    "deny: [PUT open, open/y, shut, all/**, 'https://half']");
	struct target target = fixture_target(origin_verdicts[_i].origin);
	struct origin_verdict origin_verdict = policy_decide_origin(policy->sandboxes, &target.origin);

	ck_assert_int_eq(origin_verdict.reason, origin_verdicts[_i].reason);
	ck_assert_int_eq(origin_verdict.rule != NULL, origin_verdict.reason == REASON_DENIED);
	ck_assert_int_eq(policy_reaches_host(policy->sandboxes, &target.origin.host),
	                 origin_verdicts[_i].reaches_host);
}
END_TEST

static const struct {
	const char *call;
	enum secret_scope scope;
} scopes[] = {
	{"GET https://h/v2/a", SCOPE_WITHIN},
	{"POST https://h/v2/a", SCOPE_ORIGIN},
	{"GET+POST https://h/v2", SCOPE_ORIGIN},
	{"POST+GET https://h/v2", SCOPE_ORIGIN},
	{"GET https://h/v3", SCOPE_ORIGIN},
	{"GET https://h/v2/../v3", SCOPE_ORIGIN},
	{"GET http://h/v2", SCOPE_ELSEWHERE},
	{"GET https://h:1/v2", SCOPE_ELSEWHERE},
	{"tls://h", SCOPE_ELSEWHERE},
	{"PUT https://a.w//", SCOPE_WITHIN},
	{"TRACE https://a.w/", SCOPE_ORIGIN},
	{"GET https://w/", SCOPE_ELSEWHERE},
};

static const char with_secret[] = "secrets: {K: {to: [GET h/v2/**, '*.w']}}\n"
								  "sandboxes: {holds: {allow: h, secrets: K}, lacks: {allow: h}}";

START_TEST(scopes_secrets)
{
	SCOPED(policy_release) struct policy *policy = fixture_load(slice_of(with_secret));
	struct target target = fixture_target(scopes[_i].call);

	ck_assert_int_eq(policy_secret_scope(policy->secrets, &target), scopes[_i].scope);
}
END_TEST

START_TEST(a_held_secret_allows_nothing_and_makes_paths_strict)
{
	SCOPED(policy_release) struct policy *policy = fixture_load(slice_of(with_secret));

	expect(&policy->sandboxes[0], "GET https://a.w/", REASON_NOT_ALLOWED);
	expect(&policy->sandboxes[0], "/v2/../x", REASON_AMBIGUOUS_PATH);
	expect(&policy->sandboxes[1], "/v2/../x", REASON_NONE);
}
END_TEST

/* A matcher that backtracks would never finish on these paths. */
START_TEST(survives_hostile_paths)
{
	SCOPED(policy_release)
	struct policy *policy = fixture_sandbox(
		"allow: h, deny: [h/*a*a*a*a*a*a*a*a*a*a*a*a*b*, h/**/a/a/a/a/a/a/a/a/b/**]");
	static const char *const units[] = {"a", "a/", "%2561%2F", "25"};
	SCOPED(buffer_release) struct buffer call = buffer_growing(100000);

	buffer_add_text(&call, "GET https://h/%");
	fixture_repeat(&call, units[_i], 64000 / strlen(units[_i]));
	ck_assert(fixture_reason(policy->sandboxes, buffer_text(&call)) == REASON_NONE);
	buffer_add_text(&call, "x/a/a/a/a/a/a/a/a/b");
	ck_assert(fixture_reason(policy->sandboxes, buffer_text(&call)) == REASON_DENIED);
}
END_TEST

START_TEST(follows_many_overlapping_globs)
{
	SCOPED(buffer_release) struct buffer keys = buffer_growing(10000);
	static const char many[] = "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa";

	buffer_add_text(&keys, "allow: [");
	for (int i = 0; i < 50; i++)
		buffer_format(&keys, "h/%.*s*/%d,", i, many, i);
	buffer_add_text(&keys, "]");

	SCOPED(policy_release) struct policy *policy = fixture_sandbox(buffer_text(&keys));
	for (int i = 0; i <= 50; i++) {
		SCOPED(memory_release) char *call = memory_format("/%s/%d", many, i);
		expect(policy->sandboxes, call, i < 50 ? REASON_NONE : REASON_NOT_ALLOWED);
	}
}
END_TEST

START_TEST(finds_each_of_ten_thousand_rules)
{
	static const char *const forms[][3] = {
		{"h", ".a", ".a/"}, {"h/p/", "/**", "/x"}, {"h/p", "-*", "-1"}};
	const char *const *form = forms[_i];
	SCOPED(buffer_release) struct buffer keys = buffer_growing(POLICY_FILE_MAX);

	buffer_add_text(&keys, "allow: [");
	for (int i = 0; i < 10000; i++)
		buffer_format(&keys, "%s%d%s,\n ", form[0], i, form[1]);
	buffer_add_text(&keys, "]");

	SCOPED(policy_release) struct policy *policy = fixture_sandbox(buffer_text(&keys));
	for (unsigned i = 0; i <= 10000; i++) {
		SCOPED(memory_release)
		char *call = memory_format("GET https://%s%u%s", form[0], i, form[2]);
		struct target target = fixture_target(call);
		const struct rule *rule = policy_decide(policy->sandboxes, &target).rule;
		ck_assert(i < 10000 ? rule && rule->line == i + 1 : !rule);
	}
}
END_TEST

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, judges_calls, rows);
	tcase_add_test(tests, refuses_malformed_targets);
	unit_add_rows(tests, reports_the_most_specific_rule, narrowest_first);
	unit_add_rows(tests, foresees_at_connect, origin_verdicts);
	unit_add_rows(tests, scopes_secrets, scopes);
	tcase_add_test(tests, a_held_secret_allows_nothing_and_makes_paths_strict);
	tcase_add_loop_test(tests, survives_hostile_paths, 0, 4);
	tcase_add_test(tests, follows_many_overlapping_globs);
	tcase_add_loop_test(tests, finds_each_of_ten_thousand_rules, 0, 3);
}
