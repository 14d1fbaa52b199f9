#include "tests/unit/policy/fixture.h"

static const char file[] =
	"listen: [{proxy: '127.0.0.1:3128'}, {proxy: '0.0.0.0:3129'}, {proxy: '8.8.4.4:3130'}]\n"
	"upstream:\n"
	"  hosts: {Fixed.: ['127.0.0.1:8000', 10.0.0.9], self: '127.0.0.1:3128', '*.lab': '::1'}\n"
	"  private: {'*.corp': [10.1.0.0/16], db.corp: 'fd00::/8', wide: [0.0.0.0/0, '::/0']}\n"
	"sandboxes: {a: {allow: ['*', 10.0.0.1, '127.0.0.1:3128', 0.0.0.0]}}";

static const struct {
	const char *host, *endpoint;
	bool is_local, may_dial;
} dials[] = {
	{"any", "8.8.8.8:443", false, true},
	{"any", "127.0.0.1:443", false, false},
	{"any", "169.254.169.254:443", false, false},
	{"any", "[::ffff:8.8.8.8]:443", false, false},
	{"any", "10.0.0.1:443", false, false},
	{"10.0.0.1", "10.0.0.1:443", false, true},
	{"10.0.0.1", "10.0.0.2:443", false, false},
	{"10.0.0.1", "10.0.0.1:22", false, false},
	{"0.0.0.0", "0.0.0.0:443", false, false},
	{"fixed", "127.0.0.1:8000", false, true},
	{"fixed", "127.0.0.1:443", false, false},
	{"fixed", "10.0.0.9:443", false, true},
	{"fixed", "10.0.0.9:8000", false, false},
	{"a.fixed", "127.0.0.1:8000", false, false},
	{"a.lab", "[::1]:443", false, true},
	{"a.b.corp", "10.1.2.3:443", false, true},
	{"corp", "10.1.2.3:443", false, false},
	{"a.corp", "10.2.0.0:443", false, false},
	{"db.corp", "10.1.2.3:443", false, true},
	{"db.corp", "[fd00::1]:443", false, true},
	{"a.corp", "[fd00::1]:443", false, false},
	{"wide", "224.0.0.1:443", false, false},
	{"wide", "[::]:443", false, false},
	{"self", "127.0.0.1:3128", false, false},
	{"127.0.0.1:3128", "127.0.0.1:3128", false, false},
	{"wide", "[::ffff:127.0.0.1]:3128", false, false},
	{"wide", "127.0.0.2:3128", false, true},
	{"wide", "127.0.0.2:3129", false, false},
	{"any", "8.8.8.8:3129", true, false},
	{"any", "8.8.8.8:3129", false, true},
	{"any", "8.8.4.4:3130", false, false},
};

START_TEST(guards_addresses)
{
	SCOPED(policy_release) struct policy *policy = fixture_load(slice_of(file));
	SCOPED(memory_release) char *call = memory_format("GET https://%s/", dials[_i].host);
	struct target target = fixture_target(call);
	struct verdict verdict = policy_decide(policy->sandboxes, &target);
	struct endpoint endpoint;

	ck_assert(verdict_allows(&verdict) && endpoint_parse(slice_of(dials[_i].endpoint), &endpoint));
	ck_assert_int_eq(policy_may_dial(&verdict.permit, &endpoint, dials[_i].is_local),
	                 dials[_i].may_dial);
	ck_assert(!policy_may_dial(&(struct permit){0}, &endpoint, false));
}
END_TEST

START_TEST(knows_fixed_hosts_and_open_ports)
{
	SCOPED(policy_release) struct policy *policy = fixture_load(slice_of(file));
	struct target fixed = fixture_target("https://fixed"), other = fixture_target("https://lab");

	ck_assert_uint_eq(policy_fixed_host(policy, &fixed.origin.host)->count, 2);
	ck_assert_ptr_null(policy_fixed_host(policy, &other.origin.host));
	ck_assert(policy_listens_everywhere(policy, 3129) && !policy_listens_everywhere(policy, 3128));
}
END_TEST

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, guards_addresses, dials);
	tcase_add_test(tests, knows_fixed_hosts_and_open_ports);
}
