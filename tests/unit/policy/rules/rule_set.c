/* The quick tests of a rule set never rule out a host that its rules cover. */
#include "policy/rules/rule_set.h"
#include "tests/unit/unit.h"

static const struct {
	const char *rule, *host;
	bool is_covered;
} cases[] = {
	{"a.test", "a.test", true},
	{"b.a.test:8443", "B.a.test", true},
	{"single", "single", true},
	{"192.0.2.1", "192.0.2.1", true},
	{"*.a.test", "b.a.test", true},
	{"*.a.test", "d.c.b.a.test", true},
	{"*.b.a.test", "c.b.a.test", true},
	{"*.test", "b.a.test", true},
	{"*", "a.test", true},
	{"a.test", "b.a.test", false},
	{"*.a.test", "a.test", false},
	{"*.b.a.test", "c.a.test", false},
	{"*", "192.0.2.1", false},
};

START_TEST(a_covered_host_is_named_and_shares_a_bit)
{
	SCOPED(store_release) struct store store = {0};
	struct rule rule;
	struct host host;
	struct error error;

	ck_assert(rule_parse(slice_of(cases[_i].rule), RULE_ALLOW, &store.arena, &rule, &error));
	ck_assert(host_parse(slice_of(cases[_i].host), &host));

	const struct rule_set *set = rule_set_new(&store, RULE_ALLOW, &rule, 1);
	ck_assert_int_eq(rule_set_names_host(set, &host), cases[_i].is_covered);
	ck_assert(!cases[_i].is_covered || set->host_bits & rule_set_host_bits(host_slice(&host)));
}

void unit_suite(TCase *tests)
{
	tcase_add_loop_test(tests, a_covered_host_is_named_and_shares_a_bit, 0, COUNT_OF(cases));
}
