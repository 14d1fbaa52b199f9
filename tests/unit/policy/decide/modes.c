#include "policy/decide/grant.h"
#include "policy/net/alias.h"
#include "tests/unit/policy/fixture.h"

static const char *word_for(const struct verdict *verdict)
{
	ck_assert(!(verdict->asks && verdict_allows(verdict)));
	if (verdict_allows(verdict))
		return verdict->learned ? "learn" : verdict->used_grants.count ? "grant" : "allow";
	return verdict->asks ? "ask" : reason_info(verdict->reason)->name;
}

static struct table grants;
static struct grant grant;

static void give(struct policy *policy, const char *text)
{
	struct rule *rule = STORE_NEW(&policy->store, struct rule);
	struct error error;

	ck_assert(rule_parse(slice_of(text), RULE_ALLOW, &policy->store.arena, rule, &error));
	grant = (struct grant){.rules = rule_set_new(&policy->store, RULE_ALLOW, rule, 1)};
	store_put(&policy->store, &grants, SLICE("a"), &grant);
	policy->grants = &grants;
}

static const struct {
	const char *keys, *grant, *call, *verdict;
} verdicts[] = {
	{"ask: [DELETE x.test/**], allow: [x.test]", NULL, "GET https://x.test/a", "allow"},
	{"ask: [DELETE x.test/**], allow: [x.test]", NULL, "DELETE https://x.test/a", "ask"},
	{"ask: [DELETE x.test/**], allow: [x.test]", NULL, "POST+delete https://x.test/a", "ask"},
	{"ask: [x.test/a], allow: [x.test]", NULL, "GET https://x.test/%41/", "ask"},
	{"ask: [x.test/a], allow: [x.test]", NULL, "GET https://x.test/b/../a", "ambiguous_path"},
	{"ask: [x.test]", NULL, "GET http://x.test:81/", "ask"},
	{"ask: [x.test], allow: ['tls://x.test']", NULL, "tls://x.test", "ask"},
	{"ask: [x.test/a]", NULL, "tls://x.test", "not_allowed"},
	{"ask: [x.test], deny: [x.test/a]", NULL, "GET https://x.test/a", "denied"},
	{"mode: ask", NULL, "GET https://x.test/", "ask"},
	{"mode: ask", NULL, "GET https://10.0.0.1/", "private_address"},
	{"mode: ask, allow: [x.test]", NULL, "GET https://x.test/", "allow"},
	{"mode: learn", NULL, "GET https://x.test/", "learn"},
	{"mode: learn", NULL, "TRACE https://x.test/", "denied"},
	{"mode: learn", NULL, "tcp://x.test:22", "learn"},
	{"mode: learn, allow: ['GET x.test:22']", NULL, "tcp://x.test:22", "not_allowed"},
	{"mode: learn, allow: [x.test]", NULL, "GET https://x.test/", "allow"},
	{"mode: learn, ask: [x.test]", NULL, "GET https://x.test/", "ask"},
	{"mode: learn, deny: [x.test]", NULL, "GET https://x.test/", "denied"},
	{"", "GET x.test/a", "GET https://x.test/a", "grant"},
	{"", "GET x.test/a", "GET https://x.test/b", "not_allowed"},
	{"", "GET x.test/a/**", "GET https://x.test/a/../b", "ambiguous_path"},
	{"ask: [x.test]", "x.test", "GET https://x.test/", "grant"},
	{"deny: [x.test/a]", "x.test", "GET https://x.test/a", "denied"},
	{"", "tls://x.test", "tls://x.test", "grant"},
	{"allow: [GET x.test]", "tls://x.test", "tls://x.test", "not_allowed"},
	{"ask: [x.test/a]", "tls://*.test", "tls://x.test", "not_allowed"},
	{"mcp: [{endpoint: x.test/mcp}]", "tls://x.test", "tls://x.test", "not_allowed"},
	{"git: [x.test/acme/app]", "tls://x.test", "tls://x.test", "not_allowed"},
};

START_TEST(meets_deny_grants_ask_allow_and_then_the_mode)
{
	SCOPED(policy_release) struct policy *policy = fixture_sandbox(verdicts[_i].keys);
	struct target target = fixture_target(verdicts[_i].call);

	if (verdicts[_i].grant)
		give(policy, verdicts[_i].grant);

	struct verdict verdict = policy_decide(policy->sandboxes, &target);
	ck_assert_str_eq(word_for(&verdict), verdicts[_i].verdict);

	struct verdict approved =
		policy_decide_again(policy->sandboxes, &target, (struct prior_decisions){.approved = true});
	ck_assert_str_eq(word_for(&approved), verdict.asks ? "allow" : verdicts[_i].verdict);
}

static const struct {
	const char *keys, *origin;
	bool is_open, resolves;
} origin_verdicts[] = {
	{"mode: learn", "https://x.test", true, true},
	{"mode: learn", "tls://x.test", false, true},
	{"mode: learn", "tcp://x.test:443", false, true},
	{"mode: learn", "tcp://x.test:22", true, true},
	{"mode: ask, allow: ['x.test:22']", "tcp://x.test:22", false, true},
	{"mode: learn, deny: [x.test]", "https://x.test", false, false},
	{"mode: learn, deny: ['https://x.test']", "https://x.test", false, true},
	{"mode: learn, deny: [x.test/a]", "https://x.test", true, true},
	{"ask: [x.test]", "https://x.test", true, true},
	{"ask: [x.test]", "tcp://x.test:443", false, true},
	{"ask: ['tcp://x.test:9000']", "tcp://x.test:9000", true, true},
	{"ask: [x.test]", "https://y.test", false, false},
};

START_TEST(opens_a_tunnel_only_where_one_is_meant)
{
	SCOPED(policy_release) struct policy *policy = fixture_sandbox(origin_verdicts[_i].keys);
	struct origin origin = fixture_target(origin_verdicts[_i].origin).origin;

	ck_assert_int_eq(policy_decide_origin(policy->sandboxes, &origin).reason == REASON_NONE,
	                 origin_verdicts[_i].is_open);
	ck_assert_int_eq(policy_reaches_host(policy->sandboxes, &origin.host),
	                 origin_verdicts[_i].resolves);
}

START_TEST(keeps_a_spent_grant_for_the_call_that_spent_it)
{
	SCOPED(policy_release) struct policy *policy = fixture_sandbox("");
	struct target target = fixture_target("GET https://x.test/");
	_Atomic uint64_t uses = 1;

	give(policy, "x.test");
	grant.uses_left = &uses;

	struct verdict first = policy_decide(policy->sandboxes, &target);
	struct prior_decisions under_way = {.used_grants = &first.used_grants};
	uses = 0;
	ck_assert(policy_decide(policy->sandboxes, &target).reason == REASON_NOT_ALLOWED);
	ck_assert(policy_decide_again(policy->sandboxes, &target, under_way).reason == REASON_NONE);
	policy->grants = NULL;
	ck_assert(policy_decide_again(policy->sandboxes, &target, under_way).reason ==
	          REASON_NOT_ALLOWED);
}

START_TEST(learns_no_private_address_and_charges_no_name)
{
	SCOPED(policy_release) struct policy *policy = fixture_sandbox("mode: learn");
	struct target target = fixture_target("GET https://10.0.0.1/");
	struct verdict verdict = policy_decide(policy->sandboxes, &target);

	ck_assert(!policy_may_dial(&verdict.permit, &(struct endpoint){target.origin.host.address, 443},
	                           false));
	ck_assert_uint_eq(permit_chosen_bytes(&verdict.permit), 0);
}

START_TEST(inherits_the_mode_and_the_ask_rules)
{
	SCOPED(policy_release)
	struct policy *policy = fixture_load(SLICE("sandboxes: {a: {mode: learn, ask: [x.test]}, "
	                                           "b: {extends: a}, c: {extends: b, mode: enforce}}"));

	ck_assert(policy->sandboxes[1].mode == MODE_LEARN && policy->sandboxes[2].mode == MODE_ENFORCE);
	ck_assert(fixture_reason(&policy->sandboxes[2], "GET https://x.test/") == REASON_NOT_APPROVED);
	fixture_expect_error(SLICE("sandboxes: {a: {allow: ['tls://x.test'], ask: [x.test/a]}}"),
	                     "would hide");
	fixture_expect_error(SLICE("sandboxes: {a: {ask: ['tls://x.test'], allow: [x.test/a]}}"),
	                     "would hide");
}

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, meets_deny_grants_ask_allow_and_then_the_mode, verdicts);
	unit_add_rows(tests, opens_a_tunnel_only_where_one_is_meant, origin_verdicts);
	tcase_add_test(tests, keeps_a_spent_grant_for_the_call_that_spent_it);
	tcase_add_test(tests, learns_no_private_address_and_charges_no_name);
	tcase_add_test(tests, inherits_the_mode_and_the_ask_rules);
}
