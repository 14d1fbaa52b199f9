#include "broker/swap/swap.h"
#include "broker/swap/basic.h"
#include "tests/unit/policy/fixture.h"

#define WITHIN "GET https://a.test/v1/x"

static struct policy *policy;
static struct secret values[2];
static struct held_secret held_secrets[2];
static struct secret_set secret_set = {held_secrets, 2};
static struct arena arena;
static struct target target;
static struct permit permit;
static struct field items[2] = {[1] = {SLICE_INIT("Accept"), SLICE_INIT("*/*")}};
static struct parts parts;
static struct swap_plan plan;

/* The value of TWO is the placeholder of ONE, and must not be swapped again. */
static void set_up(void)
{
	policy = fixture_load(SLICE("secrets:\n"
	                            "  ONE: {to: GET a.test/v1/**}\n"
	                            "  TWO: {to: a.test, in: [header:X-Key, header:Authorization]}\n"
	                            "sandboxes: {a: {allow: [a.test, b.test, 'http://a.test']}}\n"));
	secret_assign(&values[0], SLICE("real"));
	secret_assign(&values[1], SLICE("ph1"));
	held_secrets[0] = (struct held_secret){&policy->secrets[0], SLICE("ph1"), &values[0]};
	held_secrets[1] = (struct held_secret){&policy->secrets[1], SLICE("ph2"), &values[1]};
}

static void tear_down(void)
{
	secret_release(&values[0]);
	secret_release(&values[1]);
	arena_release(&arena);
	policy_free(policy);
}

static enum reason make_plan(const char *call, const char *name, const char *value,
                             const char *query)
{
	target = fixture_target(call);
	permit = policy_decide(&policy->sandboxes[0], &target).permit;
	ck_assert_ptr_nonnull(permit.sandbox);
	items[0] = (struct field){slice_of(name), slice_of(value)};
	parts = (struct parts){.fields = {items, 2}, .path = target.path, .query = slice_of(query)};
	return swap_plan(&permit, &secret_set, &parts, &arena, &plan);
}

static const struct {
	const char *call, *name, *value;
	const char *sent; /* NULL if it is unchanged */
	size_t secrets;
	bool misdirected;
} swaps[] = {
	{WITHIN, "Authorization", "Bearer ph1", "Bearer real", 1, false},
	{WITHIN, "AUTHORIZATION", "ph1", "real", 1, false},
	{WITHIN, "Authorization", "a=\"ph1\",b=ph1;\tph1:", "a=\"real\",b=real;\treal:", 1, false},
	{WITHIN, "Authorization", "ph2 ph1", "ph1 real", 2, false},
	{WITHIN, "X-Key", "ph2 ph1", "ph1 ph1", 1, true},
	{WITHIN, "Authorization", "ph1 xph1", "real xph1", 1, true},
	{WITHIN, "Authorization", "basic dTpwaDE=", "Basic dTpyZWFs", 1, false}, /* u:ph1 */
	{WITHIN, "Authorization", "Basic cGgxOg==", "Basic cmVhbDo=", 1, false}, /* ph1: */
	{WITHIN, "Authorization", "Basic ph1", "Basic real", 1, false},
	{WITHIN, "Authorization", "basic dTpw", NULL, 0, false}, /* u:p */
	{WITHIN, "Authorization", "Bearer own", NULL, 0, false},
	{WITHIN, "Authorization", "Bearer ph1x", NULL, 0, true},
	{WITHIN, "Authorization", "ph1ph1", NULL, 0, true},
	{WITHIN, "Cookie", "ph1", NULL, 0, true},
	{WITHIN "/ph1", "Authorization", "", NULL, 0, true},
	{"GET https://b.test/v1/x", "Authorization", "ph1", NULL, 0, true},
	{"GET https://b.test/v1/x", "Authorization", "Basic dTpwaDE=", NULL, 0, true},
	{"GET http://a.test/v1/x", "Authorization", "ph1", NULL, 0, true},
};

START_TEST(whole_words_are_swapped_in_their_places)
{
	ck_assert_int_eq(make_plan(swaps[_i].call, swaps[_i].name, swaps[_i].value, ""), REASON_NONE);
	ck_assert_uint_eq(plan.count, swaps[_i].secrets);
	ck_assert(plan.misdirected == swaps[_i].misdirected);
	ck_assert(swap_apply(&permit, &secret_set, &plan, &arena, &parts));
	assert_slice(parts.fields.items[0].value, swaps[_i].sent ? swaps[_i].sent : swaps[_i].value);
	assert_slice(parts.fields.items[1].value, "*/*");
	assert_slice(items[0].value, swaps[_i].value);
}

START_TEST(a_query_is_only_flagged)
{
	ck_assert_int_eq(make_plan(WITHIN, "X-Key", "ph2", "?key=ph1"), REASON_NONE);
	ck_assert(plan.misdirected && plan.count == 1);
	assert_slice(plan.names[0], "TWO");
}

/* With more than a few secrets, the swap uses prefilters. They must not miss a placeholder. */
START_TEST(each_of_many_secrets_is_found)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(8192);
	static struct held_secret many[100];

	secret_set = (struct secret_set){many, COUNT_OF(many)};
	buffer_add_text(&text,
	                "sandboxes: {a: {allow: '*.test'}}\nsecrets:\n  ALL: {to: '*.h7.test'}\n");
	for (size_t i = 1; i < secret_set.count; i++)
		buffer_format(&text, "  KEY%zu: {to: a.h%zu.test}\n", i, i);
	policy_free(policy);
	policy = fixture_load(buffer_slice(&text));
	for (size_t i = 0; i < secret_set.count; i++)
		many[i] = (struct held_secret){
			&policy->secrets[i], slice_of(arena_format(&arena, "ph%zu-%zu", i, i * i * i * i)),
			&values[0]};

	for (size_t i = 1; i < secret_set.count; i++) {
		const char *call = arena_format(&arena, "GET https://a.h%zu.test/", i);
		const char *own =
			arena_format(&arena, "%*s%s", i % 2 ? 0 : 3000, "", many[i].placeholder.data);
		const char *stray =
			i % 3 ? "" : arena_format(&arena, "?a=%s", many[i - 1].placeholder.data);

		plan = (struct swap_plan){0};
		ck_assert_int_eq(make_plan(call, "Authorization", own, stray), REASON_NONE);
		ck_assert_uint_eq(plan.count, 1);
		assert_slice(plan.names[0], policy->secrets[i].name);
		ck_assert(plan.misdirected == (i % 3 == 0));
		ck_assert_uint_eq(swap_local_secrets(&permit, &secret_set, &arena).count, i == 7 ? 2 : 1);

		struct secret_set planned = swap_planned_secrets(&plan, &secret_set, &arena);
		ck_assert(planned.count == 1 && planned.items[0].spec == many[i].spec);
		ck_assert_uint_eq(swap_planned_secrets(&plan, &(struct secret_set){many, i}, &arena).count,
		                  0);
	}
}

static const char *const out_of_scope[] = {
	"POST https://a.test/v1/x",
	"GET https://a.test/v2",
	"GET+DELETE https://a.test/v1/x",
};

START_TEST(scope_outranks_a_missing_value)
{
	secret_release(&values[1]);
	ck_assert_int_eq(make_plan(out_of_scope[_i], "Authorization", "ph2 ph1", ""),
	                 REASON_SECRET_OUT_OF_SCOPE);
	ck_assert_int_eq(make_plan(WITHIN, "Authorization", "ph1", ""), REASON_NONE);
	plan = (struct swap_plan){0};
	ck_assert_int_eq(make_plan(WITHIN, "X-Key", "ph2", ""), REASON_SECRET_UNAVAILABLE);
}

static const struct slice unwritable[] = {SLICE_INIT(""), SLICE_INIT("a\rb"), SLICE_INIT("a\nb"),
                                          SLICE_INIT("a\0b")};

START_TEST(a_value_that_cannot_stand_in_a_field_fails)
{
	ck_assert_int_eq(make_plan(WITHIN, "Authorization", "ph1", ""), REASON_NONE);
	secret_assign(&values[0], unwritable[_i]);
	ck_assert(!swap_apply(&permit, &secret_set, &plan, &arena, &parts));
}

START_TEST(a_plan_is_checked_again_after_a_reload)
{
	SCOPED(policy_release)
	struct policy *narrower = fixture_load(SLICE("{secrets: {ONE: {to: b.test}}, sandboxes: {}}"));

	ck_assert_int_eq(make_plan(WITHIN, "Authorization", "ph1", ""), REASON_NONE);
	ck_assert(swap_is_permitted(&permit, &secret_set, &plan));
	ck_assert(!swap_is_permitted(&permit, &(struct secret_set){held_secrets + 1, 1}, &plan));
	held_secrets[0].spec = &narrower->secrets[0];
	ck_assert(!swap_apply(&permit, &secret_set, &plan, &arena, &parts));
}

static const struct {
	const char *value, *pair;
} credentials[] = {
	{"Basic dTpw", "u:p"},
	{"bASIC   dTpwdw== ", "u:pw"},
	{"BasicdTpw", NULL},
	{"Bearer dTpw", NULL},
	{"Basic dT!w", NULL},
	{"Basic dT pw", NULL},
	{"", NULL},
};

START_TEST(basic_credentials_decode)
{
	SCOPED(buffer_release) struct buffer pair = buffer_growing(100);

	ck_assert(basic_decode(slice_of(credentials[_i].value), &pair) == !!credentials[_i].pair);
	if (credentials[_i].pair)
		assert_slice(buffer_slice(&pair), credentials[_i].pair);
}

void unit_suite(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	unit_add_rows(tests, whole_words_are_swapped_in_their_places, swaps);
	tcase_add_test(tests, a_query_is_only_flagged);
	tcase_add_test(tests, each_of_many_secrets_is_found);
	unit_add_rows(tests, scope_outranks_a_missing_value, out_of_scope);
	unit_add_rows(tests, a_value_that_cannot_stand_in_a_field_fails, unwritable);
	tcase_add_test(tests, a_plan_is_checked_again_after_a_reload);
	unit_add_rows(tests, basic_credentials_decode, credentials);
}
