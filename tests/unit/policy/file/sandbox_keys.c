/* Tests the kinds of listener, and limits.wildcard_names. */
#include "base/os/clock.h"
#include "tests/unit/policy/fixture.h"

START_TEST(listeners_keep_their_kind_and_owner)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(1000);
	SCOPED(policy_release)
	struct policy *policy = fixture_load(
		SLICE("listen: [{dns: ['0.0.0.0:53', '[::]:53'], transparent: '10.0.0.1:3129'}]\n"
	          "sandboxes: {a: {listen: [{dns: 'unix:d'}, {proxy: '10.0.0.1:3128'}]}}\n"));

	for (size_t i = 0; i < policy->listener_count; i++) {
		const struct listener_spec *listener = &policy->listeners[i];
		buffer_format(&out, "%s %s %s, ", listener_kind_name(listener->kind), listener->address,
		              listener->owner ? listener->owner->name : "shared");
	}
	assert_slice(buffer_slice(&out),
	             "transparent 10.0.0.1:3129 shared, dns 0.0.0.0:53 shared, dns [::]:53 shared, "
	             "dns unix:/etc/moat/d a, proxy 10.0.0.1:3128 a, ");
}

static const struct {
	const char *keys;
	struct rate_limit expected;
} rate_limits[] = {
	{"", {4096, HOUR}},
	{"limits: {wildcard_names: 1MiB/day}", {1 << 20, DAY}},
	{"limits: {wildcard_names: 100 / 10min}", {100, 10 * MINUTE}},
	{"limits: {wildcard_names: 200TiB/s}", {RATE_LIMIT_MAX, SECOND}},
	{"extends: one", {1, SECOND}},
	{"extends: heir, limits: {connections: 1}", {1, SECOND}},
	{"extends: [one, two]", {2, MINUTE}},
	{"extends: [two, one, plain]", {1, SECOND}},
	{"extends: two, limits: {wildcard_names: 0/h}", {0, HOUR}},
};

START_TEST(the_nearest_rate_limit_holds)
{
	SCOPED(memory_release)
	char *text = memory_format("sandboxes: {a: {%s}, plain: {}, heir: {extends: one},"
	                           " one: {limits: {wildcard_names: 1/s}},"
	                           " two: {limits: {wildcard_names: 2/min}}}",
	                           rate_limits[_i].keys);
	SCOPED(policy_release) struct policy *policy = fixture_load(slice_of(text));
	const struct rate_limit *rate_limit = &policy->sandboxes[0].limits.on[LIMIT_WILDCARD_NAMES];

	ck_assert_uint_eq(rate_limit->amount, rate_limits[_i].expected.amount);
	ck_assert_int_eq(rate_limit->period, rate_limits[_i].expected.period);
}

static const struct {
	const char *keys, *error;
} mistakes[] = {
	{"listen: {dns: 10.0.0.1}", "an IP address and a port"},
	{"listen: {transparent: 'localhost:1'}", "an IP address and a port"},
	{"listen: {transparant: '10.0.0.1:1'}", "\"transparent\""},
	{"listen: {dns: '10.0.0.1:1', transparent: '10.0.0.1:1'}", "has it already"},
	{"listen: {dns: '0.0.0.0:1', proxy: '10.0.0.1:1'}", "has it already"},
	{"limits: {wildcard_names: 4KiB}", "a size and a period"},
	{"limits: {wildcard_names: /h}", "a size and a period"},
	{"limits: {wildcard_names: 4KiB/0s}", "a size and a period"},
	{"limits: {received: 201TiB/h}", "received is at most 200TiB"},
	{"limits: {sent: 5M/h}", "sent is a size and a period"},
	{"limits: {requests: 600}", "requests is a count and a period"},
	{"limits: {requests: -1/s}", "requests is a count and a period"},
	{"limits: {model_tokens: 2MiB/day}", "model_tokens is a count and a period"},
	{"limits: {model_tokens: 219903G/day}", "model_tokens is at most 219902G"},
	{"limits: {request: 1/s}", "\"requests\""},
};

START_TEST(mistakes_are_named)
{
	SCOPED(memory_release) char *text = memory_format("sandboxes: {a: {%s}}", mistakes[_i].keys);

	fixture_expect_error(slice_of(text), mistakes[_i].error);
}

static const struct {
	const char *call;
	size_t bytes;
} choices[] = {
	{"GET https://abc.wild.test/", 3},
	{"GET https://a.b.wild.test/", 3},
	{"GET https://exact.wild.test/", 0},
	{"GET https://any.test/", 0},
};

START_TEST(the_bytes_below_a_wildcard_count)
{
	SCOPED(policy_release)
	struct policy *policy = fixture_sandbox("allow: ['*.wild.test', exact.wild.test, '*']");
	struct target target = fixture_target(choices[_i].call);
	struct verdict verdict = policy_decide(policy->sandboxes, &target);

	ck_assert_uint_eq(permit_chosen_bytes(&verdict.permit), choices[_i].bytes);
}

void unit_suite(TCase *tests)
{
	tcase_add_test(tests, listeners_keep_their_kind_and_owner);
	unit_add_rows(tests, the_nearest_rate_limit_holds, rate_limits);
	unit_add_rows(tests, mistakes_are_named, mistakes);
	unit_add_rows(tests, the_bytes_below_a_wildcard_count, choices);
}
