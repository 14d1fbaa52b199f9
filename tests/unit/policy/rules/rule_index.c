/* The index finds what the plain searches of rule_set.h find. */
#include "policy/rules/rule_index.h"
#include "tests/unit/chance.h"
#include "tests/unit/unit.h"

enum {
	RULES = 12
};

static struct store store;
static struct table cache;
static struct chance chance;
static size_t tries;

static void tear_down(void)
{
	table_release(&cache);
	store_release(&store);
}

static struct rule any_rule(enum rule_use use)
{
	static const char *const methods[] = {"", "GET ", "POST "};
	static const char *const hosts[] = {"a.test", "b.a.test", "ba.test",  "*.a.test",
	                                    "*.test", "*",        "192.0.2.1"};
	static const char *const ports[] = {"", "", ":443", ":8443"};
	static const char *const paths[] = {"",      "/",    "/**",    "/a",    "/ab",
	                                    "/a/**", "/a/b", "/a*/**", "/a*/b", "/%61/b"};
	struct rule rule;
	struct error error;

	for (;;) {
		const char *method = CHANCE_PICK(&chance, methods), *host = CHANCE_PICK(&chance, hosts);
		const char *port = CHANCE_PICK(&chance, ports), *path = CHANCE_PICK(&chance, paths);
		const char *text = arena_format(&store.arena, "%s%s%s%s", method, host, port, path);

		if (rule_parse(slice_of(text), use, &store.arena, &rule, &error))
			return rule;
	}
}

static bool shares_call(const struct rule *candidate, const void *context)
{
	const struct rule *rule = context;

	tries++;
	return (!candidate->port || !rule->port || candidate->port == rule->port) &&
	       (!rule->method_count || rule_covers_method(candidate, rule->methods[0], false));
}

static bool shares_path(const struct rule *candidate, const void *context)
{
	struct slice a = rule_literal_prefix(candidate->path);
	struct slice b = rule_literal_prefix(((const struct rule *)context)->path);

	return shares_call(candidate, context) && (slice_starts_with(a, b) || slice_starts_with(b, a));
}

static bool covers_path(const struct rule *candidate, const void *context)
{
	struct slice outer = candidate->path, inner = ((const struct rule *)context)->path;

	return shares_call(candidate, context) &&
	       (!rule_limits_paths(candidate) || slice_equal(outer, inner) ||
	        (slice_ends_with(outer, SLICE("/**")) &&
	         (slice_starts_with(inner, slice_head(outer, outer.length - 2)) ||
	          slice_equal(inner, slice_head(outer, outer.length - 3)))));
}

START_TEST(the_index_finds_the_same)
{
	enum rule_use use = _i % 2 ? RULE_DENY : RULE_ALLOW;
	struct rule rules[RULES];

	chance = chance_seeded(_i);
	for (size_t i = 0; i < RULES; i++)
		rules[i] = any_rule(use);

	const struct rule_set *set = rule_set_new(&store, use, rules, RULES);
	for (size_t round = 0; round < 200; round++) {
		const struct rule_index *index = rule_index_of(set, &cache, &store.arena);
		struct rule rule = any_rule(round % 2 ? RULE_DENY : RULE_ALLOW);

		ck_assert_int_eq(rule_index_shares_host(index, &rule, shares_call),
		                 rule_set_find_overlapping(set, &rule, shares_call) != NULL);
		ck_assert_int_eq(rule_index_may_share_path(index, &rule, shares_path),
		                 rule_set_find_overlapping(set, &rule, shares_path) != NULL);
		if (rule.port)
			ck_assert_ptr_eq(rule_index_find_covering(index, &rule, covers_path),
			                 rule_set_find_covering(set, &rule, covers_path));
	}
}
END_TEST

START_TEST(rules_for_other_hosts_ports_and_paths_are_not_tried)
{
	static const char *const texts[] = {"a.test/b/**", "a.test:8443/a", "*.b.test/a", "b.test"};
	struct rule rules[COUNT_OF(texts)], rule;
	struct error error;

	for (size_t i = 0; i < COUNT_OF(texts); i++)
		ck_assert(rule_parse(slice_of(texts[i]), RULE_DENY, &store.arena, &rules[i], &error));

	const struct rule_index *index = rule_index_of(
		rule_set_new(&store, RULE_DENY, rules, COUNT_OF(rules)), &cache, &store.arena);
	tries = 0;
	ck_assert(rule_parse(SLICE("a.test/a"), RULE_ALLOW, &store.arena, &rule, &error));
	ck_assert(!rule_index_may_share_path(index, &rule, shares_path));
	ck_assert_ptr_null(rule_index_find_covering(index, &rule, covers_path));
	ck_assert(rule_parse(SLICE("*.a.test"), RULE_ALLOW, &store.arena, &rule, &error));
	ck_assert(!rule_index_shares_host(index, &rule, shares_call));
	ck_assert_uint_eq(tries, 0);
}
END_TEST

void unit_suite(TCase *tests)
{
	tcase_add_checked_fixture(tests, NULL, tear_down);
	tcase_add_loop_test(tests, the_index_finds_the_same, 0, 20);
	tcase_add_test(tests, rules_for_other_hosts_ports_and_paths_are_not_tried);
}
