#include "tests/unit/policy/fixture.h"

#include "base/os/clock.h"

static const char whole_file[] =
	"version: 1\n"
	"state: ./var//state/\n"
	"workers: 3\n"
	"timeouts: {head: 250ms, idle: 2h}\n"
	"listen: {proxy: '[0::1]:3128'}\n"
	"upstream: {resolvers: [127.0.0.1, '127.0.0.1:5353'], ca: ../ca.pem}\n"
	"secrets:\n"
	"  A: {to: a.com}\n"
	"  B: {from: {file: b.txt}, to: b.com, in: [header:X-Key, header:x-key, header:Y]}\n"
	"  C: {from: {env: OTHER}, to: c.com}\n"
	"sandboxes:\n"
	"  child: {extends: [left, right], secrets: [A, C], deny: r.com/x}\n"
	"  left: {extends: base, allow: l.com, limits: {connections: 7}}\n"
	"  right: {extends: base, allow: r.com, source: [10.0.0.0/24, 'fd00::1']}\n"
	"  base:\n"
	"    listen: [{proxy: 'unix:run/b.sock'}]\n"
	"    source: 10.0.0.5\n"
	"    generation: 9\n"
	"    mode: enforce\n"
	"    allow: [base.com]\n"
	"    secrets: [A, B, A]\n";

START_TEST(reads_settings)
{
	SCOPED(policy_release) struct policy *policy = fixture_load(slice_of(whole_file));

	ck_assert_str_eq(policy->state, "/etc/moat/var/state");
	ck_assert_uint_eq(policy->workers, 3);
	ck_assert(policy->timeouts.head == 250 && policy->timeouts.origin == 15 * MINUTE &&
	          policy->timeouts.idle == 2 * HOUR);
	ck_assert(policy->upstream.resolver_count == 2 && policy->upstream.ca_count == 1);
	ck_assert(policy->upstream.resolvers[0].port == 53 &&
	          policy->upstream.resolvers[1].port == 5353);
	ck_assert_str_eq(policy->upstream.ca_paths[0], "/etc/moat/../ca.pem");
	ck_assert(policy->listener_count == 2 && !policy->listeners[0].owner);
	ck_assert_str_eq(policy->listeners[0].address, "[::1]:3128");
	ck_assert_ptr_eq(policy_listener_at(policy, &policy->listeners[0].endpoint), policy->listeners);
	ck_assert_str_eq(policy->listeners[1].address, "unix:/etc/moat/run/b.sock");
	ck_assert_str_eq(policy->listeners[1].source, "keymoat.yaml:16");
	ck_assert_ptr_eq(policy->listeners[1].owner, policy_sandbox(policy, SLICE("base")));
}
END_TEST

START_TEST(reads_secrets)
{
	SCOPED(policy_release) struct policy *policy = fixture_load(slice_of(whole_file));
	const struct secret_spec *secrets = policy->secrets;

	ck_assert(secrets[0].from.kind == SOURCE_ENV && secrets[0].places.count == 1);
	ck_assert_str_eq(secrets[0].from.name, "A");
	assert_slice(secrets[0].places.items[0].name, "Authorization");
	ck_assert(secrets[1].from.kind == SOURCE_FILE && secrets[1].places.count == 2);
	ck_assert_str_eq(secrets[1].from.name, "/etc/moat/b.txt");
	assert_slice(secrets[1].places.items[0].name, "X-Key");
	ck_assert_str_eq(secrets[2].from.name, "OTHER");
	ck_assert_uint_eq(secrets[2].index, 2);
}
END_TEST

START_TEST(extends_rules_but_no_identity)
{
	SCOPED(policy_release) struct policy *policy = fixture_load(slice_of(whole_file));
	const struct sandbox *child = policy->sandboxes, *right = child + 2, *base = child + 3;
	struct target target = fixture_target("GET https://base.com/");

	ck_assert_str_eq(policy_decide(child, &target).rule->source, "keymoat.yaml:20");
	ck_assert(fixture_reason(child, "GET https://l.com/") == REASON_NONE);
	ck_assert(fixture_reason(child, "GET https://r.com/x") == REASON_DENIED);
	ck_assert(fixture_reason(right, "GET https://r.com/x") == REASON_NONE);
	ck_assert(fixture_reason(base, "GET https://r.com/") == REASON_NOT_ALLOWED);
	ck_assert(child->allow.count == 3 && child->secret_count == 3 && base->secret_count == 2);
	ck_assert(child->limits.connections == 7 && right->limits.connections == 4096);
	ck_assert(child->generation == 1 && base->generation == 9);
}
END_TEST

static const struct {
	const char *address, *sandbox;
} sources[] = {
	{"10.0.0.5", "base"}, {"::ffff:10.0.0.5", "base"}, {"10.0.0.6", "right"}, {"fd00::1", "right"},
	{"fd00::2", NULL},    {"10.0.1.5", NULL},          {"a00:5::", NULL},
};

START_TEST(knows_sandboxes_by_source)
{
	SCOPED(policy_release) struct policy *policy = fixture_load(slice_of(whole_file));
	struct address address = fixture_address(sources[_i].address);

	ck_assert_ptr_eq(policy_sandbox_at(policy, &address),
	                 policy_sandbox(policy, slice_of(sources[_i].sandbox)));
}
END_TEST

#define NONE "\nsandboxes:"
#define SANDBOX(keys) "sandboxes: {a: {" keys "}}"
#define SECRET(keys) "secrets: {K: {" keys "}}" NONE

static const struct {
	const char *text, *error;
} mistakes[] = {
	{"", FIXTURE_PATH ":1: the key \"sandboxes\" is missing"},
	{"- a", "the file takes keys with values"},
	{"new: 1\nversion: 2", ":2: this keymoat reads version 1"},
	{"sandboxes:\n  a:\n    alow: [x]", ":3: unknown key \"alow\"; did you mean \"allow\"?"},
	{"timeouts: {zzz: 1s}" NONE, "the keys here are head, origin, idle"},
	{"state:" NONE, "state has an empty value"},
	{"state: ~/moat" NONE, "not expanded"},
	{"workers: [1]" NONE, "not a list"},
	{"workers: 0" NONE, "from 1 to 64"},
	{"workers: 65" NONE, "from 1 to 64"},
	{"timeouts: {head: 30}" NONE, "head takes a whole number above 0 and a unit"},
	{"timeouts: {idle: 0s}" NONE, "above 0"},
	{"listen: 127.0.0.1:1" NONE, "{proxy: \"127.0.0.1:1\"}"},
	{"listen: {proxy: }" NONE, "proxy has an empty value"},
	{"listen: {proxy: 'localhost:1'}" NONE, "write an IP address and a port"},
	{"listen: {proxy: 127.0.0.1}" NONE, "write an IP address and a port"},
	{"listen: {proxy: '224.0.0.1:1'}" NONE, "no one machine"},
	{"listen: {proxy: 'unix:'}" NONE, "empty path"},
	{"listen: {proxy: '127.0.0.1:1'}\n" SANDBOX("listen: {proxy: '[::ffff:127.0.0.1]:1'}"),
     ":2: cannot listen on 127.0.0.1:1: the listener 127.0.0.1:1 at keymoat.yaml:1"},
	{"listen: {proxy: ['127.0.0.1:1', '0.0.0.0:1']}" NONE, "has it already"},
	{"listen: {proxy: ['[::]:1', '[::1]:1']}" NONE, "has it already"},
	{"listen: {proxy: ['unix:s', 'unix:/etc/moat/./s']}" NONE, "has it already"},
	{"upstream: {resolvers: dns.example}" NONE, "not an IP address"},
	{"upstream: {hosts: {a: 0.0.0.0}}" NONE, "not the address of one machine"},
	{"upstream: {hosts: {a: []}}" NONE, "needs an address"},
	{"upstream: {hosts: {a: 10.0.0.1, A.: 10.0.0.2}}" NONE, "another spelling"},
	{"upstream: {hosts: {10.0.0.1: 10.0.0.2}}" NONE, "takes names"},
	{"upstream: {private: {a: 10.1.2.3/16}}" NONE, "no bit set"},
	{"upstream: {private: [10.0.0.0/8]}" NONE, "private takes keys with values"},
	{"secrets: {K: }" NONE, "the secret K needs \"to\""},
	{"secrets: {a-b: {to: h}}" NONE, "named as the variable"},
	{"secrets: {PATH: {to: h}}" NONE, "cannot be named PATH"},
	{"secrets: {https_proxy: {to: h}}" NONE, "cannot be named"},
	{"secrets: {SSL_CERT_FILE: {to: h}}" NONE, "cannot be named"},
	{SECRET("to: 'tls://h'"), "cannot be swapped"},
	{SECRET("to: h, from: X"), "one source"},
	{SECRET("to: h, from: {env: X, file: y}"), "one source"},
	{SECRET("to: h, from: {env: $X}"), "with no $"},
	{SECRET("to: h, in: X-Key"), "header:NAME"},
	{SECRET("to: h, in: [header: X-Key]"), "header:NAME"},
	{SECRET("to: h, in: 'header:host'"), "cannot go in host"},
	{SECRET("to: h, in: 'header:Proxy-Authorization'"), "cannot go in"},
	{"sandboxes: {'a:b': }", "cannot name a sandbox"},
	{"sandboxes: {..: }", "cannot name a sandbox"},
	{"sandboxes: {a: [h]}", "sandbox a takes keys with values"},
	{"sandboxes:\n a:\n  allow:\n  - h\n  - h:0", ":5: bad rule \"h:0\""},
	{SANDBOX("allow: ['']"), "allow has an empty value"},
	{SANDBOX("deny: [[h]]"), "not a list"},
	{SANDBOX("mode: watch"), "unknown mode"},
	{SANDBOX("generation: -1"), "whole number"},
	{SANDBOX("limits: {connections: 0}"), "from 1 to 1000000"},
	{SANDBOX("limits: {connections: 1000001}"), "from 1 to 1000000"},
	{SANDBOX("source: '::ffff:10.0.0.1'"), "IPv4 form"},
	{"sandboxes: {a: {source: 10.0.0.1}, b: {source: 10.0.0.1/32}}", "belongs to sandbox a"},
	{"secrets: {TOKEN: {to: h}}\n" SANDBOX("secrets: TOKNE"),
     "unknown secret \"TOKNE\"; did you mean \"TOKEN\"?"},
	{SANDBOX("secrets: CRM_KEY"), "define it under the top-level key \"secrets\""},
	{"sandboxes: {base: , a: {extends: bsae}}", "did you mean \"base\"?"},
	{SANDBOX("extends: a"), "cycle"},
	{"sandboxes: {a: {extends: b}, b: {extends: c}, c: {extends: b}}", "cycle: c extends b"},
	{SANDBOX("allow: ['tls://h', GET h]"), "would hide calls from the rule \"GET h\""},
	{SANDBOX("allow: ['tls://*.h', a.h/x]"), "would hide"},
	{SANDBOX("allow: ['tls://a.h', x, y], deny: '*.h/x'"), "would hide"},
	{SANDBOX("allow: ['tls://*.h', x, y], deny: a.h/x"), "would hide"},
	{SANDBOX("allow: 'tcp://h:22', deny: DELETE *"), "covers every port"},
	{SANDBOX("allow: ['tcp://h:80', 'http://h/x']"), "would hide"},
	{"secrets: {K: {to: h}}\nsandboxes: {a: {secrets: K}, b: {extends: a, allow: 'tls://h'}}",
     "in sandbox b, the tunnel \"tls://h\" would hide calls from the rule \"h\" of the secret K"},
};

START_TEST(names_each_mistake)
{
	fixture_expect_error(slice_of(mistakes[_i].text), mistakes[_i].error);
}
END_TEST

static const char *const valid[] = {
	"workers: 1" NONE,
	"workers: 64" NONE,
	"listen:\nupstream:\nsecrets:\ntimeouts: ~" NONE,
	"listen: {proxy: ['0.0.0.0:1', '[::1]:1', '127.0.0.1:2', '127.0.0.2:2']}" NONE,
	SANDBOX("allow: , deny: null, secrets: ~, extends: , source: , listen: , limits: "),
	SANDBOX("limits: {connections: 1000000}"),
	SANDBOX("allow: ['tls://a.h', '*.h', GET h, 'tcp://h:22'], deny: ['https://h/x', TRACE x]"),
	"secrets: {K: {to: h}}\nsandboxes: {a: {secrets: K}, b: {allow: 'tls://h'}}",
};

START_TEST(loads_what_is_close_to_a_mistake)
{
	policy_free(fixture_load(slice_of(valid[_i])));
}
END_TEST

static const struct {
	const char *before, *unit, *after;
	size_t most;
	const char *error;
} limits[] = {
	{"sandboxes: {", "a", ": }", POLICY_SANDBOX_NAME_MAX, "cannot name"},
	{"secrets: {", "K", ": {to: h}}" NONE, POLICY_SECRET_NAME_MAX, "up to 255"},
	{"secrets: {K: {to: h, in: [", "header:A,", "]}}" NONE, POLICY_SECRET_PLACES_MAX, "at most 64"},
	{"listen: {proxy: 'unix:/", "s", "'}" NONE, 106, "at most 107 bytes"},
	{"state: /", "s", NONE, 4094, "longer than 4095"},
	{"sandboxes: #", "x", "", POLICY_FILE_MAX - 12, "larger than the limit"},
};

START_TEST(holds_each_limit)
{
	for (size_t count = limits[_i].most - 1; count <= limits[_i].most + 1; count++) {
		SCOPED(buffer_release) struct buffer text = buffer_growing(2 * POLICY_FILE_MAX);
		buffer_add_text(&text, limits[_i].before);
		fixture_repeat(&text, limits[_i].unit, count);
		buffer_add_text(&text, limits[_i].after);
		if (count <= limits[_i].most)
			policy_free(fixture_load(buffer_slice(&text)));
		else
			fixture_expect_error(buffer_slice(&text), limits[_i].error);
	}
}
END_TEST

START_TEST(limits_the_lists_that_a_sandbox_unites)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(POLICY_FILE_MAX);

	buffer_add_text(&text, "sandboxes:\n s1: {allow: h}\n");
	for (int i = 2; i <= POLICY_RULE_LISTS_MAX; i++)
		buffer_format(&text, " s%d: {allow: h, extends: s%d}\n", i, i - 1);
	policy_free(fixture_load(buffer_slice(&text)));
	buffer_format(&text, " last: {allow: h, extends: s%d}\n", POLICY_RULE_LISTS_MAX);
	fixture_expect_error(buffer_slice(&text), "sandbox last unites more");
}
END_TEST

START_TEST(thousands_of_sandboxes_share_one_set)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(POLICY_FILE_MAX);

	buffer_add_text(&text, "sandboxes:\n base:\n  allow: &rules\n");
	for (int i = 0; i < 1000; i++)
		buffer_format(&text, "  - tls://h%d\n", i);
	for (int i = 0; i < 5000; i++)
		buffer_format(&text,
		              i % 2 ? " s%d: {extends: base, allow: GET own}\n" : " s%d: {allow: *rules}\n",
		              i);

	SCOPED(policy_release) struct policy *policy = fixture_load(buffer_slice(&text));
	ck_assert_uint_eq(policy->sandbox_count, 5001);
	for (size_t i = 0; i < policy->sandbox_count; i++)
		ck_assert(policy->sandboxes[i].allow.sets[0] == policy->sandboxes[0].own_allow);
}
END_TEST

START_TEST(reads_the_state_of_a_wrong_file)
{
	struct policy_input input = {.path = SLICE(FIXTURE_PATH), .text = SLICE("oops: 1\nstate: s")};
	SCOPED(memory_release) char *state = NULL, *none = NULL;
	struct error error;

	ck_assert(policy_load_state(&input, &state, &error));
	ck_assert_str_eq(state, "/etc/moat/s");
	input.text = SLICE("oops: 1");
	ck_assert(policy_load_state(&input, &none, &error) && !none);
	input.text = SLICE("state: [s]");
	ck_assert(!policy_load_state(&input, &none, &error));
	input.text = SLICE("state: [");
	ck_assert(!policy_load_state(&input, &none, &error));
}
END_TEST

START_TEST(carries_its_input_to_a_worker)
{
	SCOPED(buffer_release) struct buffer wire = buffer_growing(1000);
	SCOPED(policy_input_release) struct policy_input copy = {0};
	struct error error;

	policy_input_encode(
		&wire, &(struct policy_input){.path = SLICE("/k.yaml"), .text = SLICE("sandboxes:")});
	struct reader reader = reader_of(buffer_slice(&wire));
	ck_assert(policy_input_decode(&copy, &reader) && reader_finished(&reader));

	SCOPED(policy_release) struct policy *policy = policy_load(&copy, &error);
	ck_assert_ptr_nonnull(policy);
	ck_assert_str_eq(policy->digest, "4a19adaf5dad22f1");
	reader = reader_of(slice_head(buffer_slice(&wire), buffer_length(&wire) - 1));
	ck_assert(!policy_input_decode(&copy, &reader));
}
END_TEST

void unit_suite(TCase *tests)
{
	tcase_add_test(tests, reads_settings);
	tcase_add_test(tests, reads_secrets);
	tcase_add_test(tests, extends_rules_but_no_identity);
	unit_add_rows(tests, knows_sandboxes_by_source, sources);
	unit_add_rows(tests, names_each_mistake, mistakes);
	unit_add_rows(tests, loads_what_is_close_to_a_mistake, valid);
	unit_add_rows(tests, holds_each_limit, limits);
	tcase_add_test(tests, limits_the_lists_that_a_sandbox_unites);
	tcase_add_test(tests, thousands_of_sandboxes_share_one_set);
	tcase_add_test(tests, reads_the_state_of_a_wrong_file);
	tcase_add_test(tests, carries_its_input_to_a_worker);
}
