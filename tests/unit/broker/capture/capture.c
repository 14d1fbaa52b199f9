#include "broker/capture/capture.h"
#include "broker/capture/capture_seal.h"
#include "broker/derive.h"
#include "broker/swap/swap.h"
#include "tests/unit/policy/fixture.h"

#define TOKEN_ROUTE "GET https://ghcr.io/token"
#define TOKEN "fresh/token-51c7"

static struct policy *policy;
static struct secret installation_key, key;
static struct arena arena;
static struct target target;
static struct permit permit;
static const struct capture_context capturing = {&permit, &key};

static void set_up(void)
{
	policy = fixture_sandbox("use: [ghcr, ghcr-write, ghcr@a.test], allow: [b.test, ghcr.io]");
	secret_assign(&installation_key, SLICE("key"));
	derive_capture_key(&key, &installation_key, policy->sandboxes);
}

static void tear_down(void)
{
	secret_release(&installation_key);
	secret_release(&key);
	arena_release(&arena);
	policy_free(policy);
}

static void aim(const char *call)
{
	target = fixture_target(call);
	permit = policy_decide(policy->sandboxes, &target).permit;
	ck_assert_ptr_nonnull(permit.sandbox);
}

static struct slice seal(const char *identity)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(200);

	ck_assert(capture_seal(&out, &key, identity, SLICE(TOKEN)));
	return arena_copy(&arena, buffer_slice(&out));
}

static bool opens(const char *identity, struct slice placeholder)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(200);
	bool is_open = capture_open(&out, &key, identity, placeholder);

	assert_slice(buffer_slice(&out), is_open ? TOKEN : "");
	return is_open;
}

START_TEST(a_placeholder_opens_only_as_it_was_sealed)
{
	struct slice placeholder = seal("one");
	char *text = (char *)placeholder.data;

	ck_assert(opens("one", placeholder));
	ck_assert(!opens("two", placeholder));
	ck_assert(!slice_equal(placeholder, seal("one")));
	for (size_t i = 0; i < placeholder.length; i++) {
		char before = text[i];
		text[i] = before == '0' ? '1' : '0';
		ck_assert(!opens("one", placeholder));
		text[i] = before;
		ck_assert(!opens("one", slice_head(placeholder, i)));
	}
	derive_capture_key(&key, &installation_key, &(struct sandbox){.name = "b", .generation = 1});
	ck_assert(!opens("one", placeholder));
	derive_capture_key(&key, &installation_key, &(struct sandbox){.name = "a", .generation = 2});
	ck_assert(!opens("one", placeholder));
}
END_TEST

static const struct {
	const char *call;
	bool is_due;
} routes[] = {
	{TOKEN_ROUTE, true},
	{"POST https://ghcr.io/token", true},
	{"GET https://ghcr.io/TOKEN", true},
	{"GET https://ghcr.io/token/", true},
	{"GET https://ghcr.io/%74oken.json", true},
	{"GET https://a.test/v2/token", true},
	{"GET https://ghcr.io/v2/a/manifests/token", false},
	{"GET https://b.test/token", false},
	{"GET https://ghcr.io/.//token", true},
	{"GET https://ghcr.io/v2//a/./manifests/1", false},
};

START_TEST(a_route_is_matched_in_every_spelling)
{
	aim(routes[_i].call);
	ck_assert_int_eq(capture_is_due(&permit), routes[_i].is_due);
}
END_TEST

static const struct {
	const char *body;
	const char *shown; /* with P for each placeholder; NULL if a success is refused */
} answers[] = {
	{"{\"token\": \"" TOKEN "\"}", "{\"token\": \"P\"}"},
	{"{\"T\\u006fken\":\"fresh\\/token-51c7\"}", "{\"T\\u006fken\":\"P\"}"},
	{"{\"refresh_token\":\"r-1234\",\"n\":1,\"access_token\":\"" TOKEN "\",\"token\":null}",
     "{\"refresh_token\":\"P\",\"n\":1,\"access_token\":\"P\",\"token\":null}"},
	{"{\"a\":\"" TOKEN "\",\"token\":\"" TOKEN "\",\"access_token\":\"\"}",
     "{\"a\":\"****************\",\"token\":\"P\",\"access_token\":\"\"}"},
	{"", ""},
	{"token=" TOKEN, NULL},
	{"{\"token\":\"" TOKEN "\"", NULL},
	{"{\"token\":\"a\",\"token\":\"" TOKEN "\"}", NULL},
	{"{\"token\":[\"" TOKEN "\"]}", NULL},
	{"{\"token\":\"" TOKEN "\\r\\n\"}", NULL},
	{"{\"token\":\"" TOKEN "\\u0000\"}", NULL},
	{"{\"token\":\"" TOKEN "\\ud800\"}", NULL},
};

static void assert_shown(struct slice body, const char *expected)
{
	SCOPED(buffer_release) struct buffer shown = buffer_growing(1000);

	for (struct slice before = body; body.length; before = body) {
		struct slice placeholder = capture_next_placeholder(&body);
		buffer_add(&shown, slice_head(before, before.length - body.length - placeholder.length));
		buffer_add_text(&shown, placeholder.length ? "P" : "");
	}
	assert_slice(buffer_slice(&shown), expected);
}

START_TEST(an_answer_shows_no_token)
{
	struct slice body = slice_of(answers[_i].body), of_error = body;
	const char *shown = answers[_i].shown;

	aim(TOKEN_ROUTE);
	ck_assert_int_eq(capture_answer(&capturing, true, &(struct fields){0}, &body, &arena), !!shown);
	if (shown)
		assert_shown(body, shown);
	ck_assert(capture_answer(&capturing, false, &(struct fields){0}, &of_error, &arena));
	assert_shown(of_error, shown ? shown : "");
}
END_TEST

static const struct {
	const char *call, *name;
	enum reason reason;
	bool is_swapped;
} returns[] = {
	{"GET https://ghcr.io/v2/a", "Authorization", REASON_NONE, true},
	{"GET https://ghcr.io/v2/a", "X-Other", REASON_NONE, false},
	{"GET https://a.test/v2/a", "Authorization", REASON_NONE, false},
	{"GET https://b.test/v2/a", "Authorization", REASON_NONE, false},
	{"GET https://ghcr.io/other", "Authorization", REASON_SECRET_OUT_OF_SCOPE, false},
};

START_TEST(a_token_goes_only_where_its_capture_says)
{
	struct field field = {slice_of(returns[_i].name), seal("ghcr:token@")};
	struct parts parts = {.fields = {&field, 1}};
	struct swap_plan plan = {0};

	aim(returns[_i].call);
	struct secret_set secret_set =
		capture_find(&capturing, &(struct secret_set){0}, &parts, &arena);
	ck_assert_int_eq(swap_plan(&permit, &secret_set, &parts, &arena, &plan), returns[_i].reason);
	if (returns[_i].reason != REASON_NONE)
		return;
	secret_set =
		capture_recall(&capturing, &(struct secret_set){0}, plan.placeholders, plan.count, &arena);
	ck_assert(swap_apply(&permit, &secret_set, &plan, &arena, &parts));
	ck_assert_int_eq(slice_equal(parts.fields.items->value, SLICE(TOKEN)), returns[_i].is_swapped);
	ck_assert_int_eq(plan.misdirected, !returns[_i].is_swapped);
}
END_TEST

void unit_suite(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_add_test(tests, a_placeholder_opens_only_as_it_was_sealed);
	unit_add_rows(tests, a_route_is_matched_in_every_spelling, routes);
	unit_add_rows(tests, an_answer_shows_no_token, answers);
	unit_add_rows(tests, a_token_goes_only_where_its_capture_says, returns);
}
