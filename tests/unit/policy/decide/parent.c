#include "tests/unit/policy/fixture.h"

#define PROXY "proxy: 'http://parent.test:3128'"

static const char file[] = "listen: [{proxy: '127.0.0.1:3128'}]\n"
						   "upstream: {proxy_auth: {from: {env: LOGIN}}, " PROXY ",\n"
						   "  hosts: {fixed.test: 10.0.0.9}, private: {'*.corp': [10.1.0.0/16]}}\n"
						   "secrets: {KEY: {to: a.test}}\n"
						   "sandboxes: {a: {allow: ['*', intranet, 10.0.0.1, 8.8.8.8]}}";

START_TEST(the_login_is_a_source_and_no_sandboxs_secret)
{
	SCOPED(policy_release) struct policy *policy = fixture_load(slice_of(file));
	const struct upstream_spec *upstream = &policy->upstream;

	assert_slice(host_slice(&upstream->proxy->host), "parent.test");
	ck_assert_uint_eq(upstream->proxy->port, 3128);
	ck_assert_uint_eq(policy->secret_count, 1);
	ck_assert_ptr_eq(policy->sources[upstream->proxy_auth->index], upstream->proxy_auth);
}
END_TEST

static const struct {
	const char *keys, *error;
} faults[] = {
	{"proxy: 'https://parent.test'", "proxy is http://HOST:PORT"},
	{"proxy: 'socks5://parent.test:1080'", "proxy is http://HOST:PORT"},
	{"proxy: 'http://parent.test/proxy.pac'", "proxy is http://HOST:PORT"},
	{"proxy: 'http://parent.test:65536'", "proxy is http://HOST:PORT"},
	{"proxy: 'http://user:word@parent.test'", "password does not belong in the file"},
	{"proxy_auth: {from: {env: LOGIN}}", "needs a proxy"},
	{PROXY ", proxy_auth: {}", "needs a source"},
	{PROXY ", proxy_auth: {password: word}", "password"},
};

START_TEST(bad_keys_are_named)
{
	SCOPED(memory_release)
	char *text = memory_format("upstream: {%s}\nsandboxes: {a: {}}", faults[_i].keys);

	fixture_expect_error(slice_of(text), faults[_i].error);
}
END_TEST

static const struct {
	const char *call, *route;
} routes[] = {
	{"GET https://a.test/", "parent"},     {"GET https://8.8.8.8/", "parent"},
	{"GET https://intranet/", "parent"},   {"GET https://fixed.test/", "direct"},
	{"GET https://db.corp/", "direct"},    {"GET https://10.0.0.1/", "direct"},
	{"GET https://localhost/", "refused"}, {"GET https://a.localhost/", "refused"},
};

START_TEST(each_host_has_its_route)
{
	SCOPED(policy_release) struct policy *policy = fixture_load(slice_of(file));
	struct target target = fixture_target(routes[_i].call);
	struct verdict verdict = policy_decide(&policy->sandboxes[0], &target);

	ck_assert(verdict_allows(&verdict));
	const char *route = policy_may_ask_parent(&verdict.permit) ? "parent" : "refused";
	ck_assert_str_eq(permit_parent(&verdict.permit) ? route : "direct", routes[_i].route);
}
END_TEST

START_TEST(a_parent_may_be_private_but_not_keymoat)
{
	SCOPED(policy_release) struct policy *policy = fixture_load(slice_of(file));
	struct address loopback = fixture_address("127.0.0.1");

	ck_assert(policy_may_dial_parent(policy, &(struct endpoint){loopback, 3129}, true));
	ck_assert(!policy_may_dial_parent(policy, &(struct endpoint){loopback, 3128}, true));
}
END_TEST

void unit_suite(TCase *tests)
{
	tcase_add_test(tests, the_login_is_a_source_and_no_sandboxs_secret);
	unit_add_rows(tests, bad_keys_are_named, faults);
	unit_add_rows(tests, each_host_has_its_route, routes);
	tcase_add_test(tests, a_parent_may_be_private_but_not_keymoat);
}
