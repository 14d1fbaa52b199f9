#include "daemon/audit/review/suggest/suggest.h"
#include "daemon/audit/review/suggest/ids.h"
#include "tests/unit/chance.h"
#include "tests/unit/daemon/audit/calls.h"

#include <stdlib.h>

static struct offers offers;
static struct policy *policy;
static struct wants wants;
static struct buffer yaml, json;

static void load_offers(void)
{
	struct error error;

	/* This keeps out the services, mirrors and logins of the user who runs the test. */
	clearenv();
	setenv("HOME", "/nonexistent", 1);
	ck_assert_msg(offers_load(&offers, NULL, &error), "%s", error.text);
}

static void free_offers(void)
{
	offers_release(&offers);
}

static void begin(const char *keys)
{
	policy = fixture_sandbox(keys);
	wants = (struct wants){.policy = policy, .offers = &offers};
	yaml = json = buffer_growing(SIZE_MAX / 2);
}

static void tear_down(void)
{
	wants_release(&wants);
	policy_free(policy);
	buffer_release(&yaml);
	buffer_release(&json);
}

static void refuse(const char *text)
{
	struct audit_entry call = calls_refused(text, "not_allowed");

	wants_add(&wants, &call);
}

static struct suggestions finish(void)
{
	struct suggestions result = suggest(&wants);

	suggestions_write_yaml(&yaml, &result);
	suggestions_write_json(&json, &result);
	return result;
}

/* `wanted` has each item, or "!" and the doubt's name, followed by "|". */
static void expect(const char *wanted)
{
	SCOPED(buffer_release) struct buffer got = buffer_growing(SIZE_MAX / 2);
	struct suggestions result = finish();

	for (const struct suggestion *item = result.items; result.count--; item++)
		if (item->doubt)
			buffer_format(&got, "!%s|", item->doubt->name);
		else
			buffer_format(&got, "%.*s|", SLICE_ARGS(item->text));
	ck_assert_str_eq(buffer_text(&got), wanted);
}

static const char *const paths[][2] = {
	{"/", "/"},
	{"/v1/items/42", "/v1/items/*"},
	{"/2/tweets/2/", "/2/tweets/*/"},
	{"/12", "/*"},
	{"/u/123e4567-e89b-12d3-a456-426614174000/x", "/u/*/x"},
	{"/commit/9fceb02.patch", "/commit/*.patch"},
	{"/blobs/sha256:9f86d081884c7d65", "/blobs/sha256:*"},
	{"/m/msg_01XFDUDYJgAACzvnptvVoYEL", "/m/*"},
	{"/oauth2/v4/1.2.3/defaced/2027-01-15/claude-3-5-sonnet-20241022", NULL},
	{"/models/gemini-2.0:generateContent/ListObjectsVersion2", NULL},
};

START_TEST(ids_become_stars_and_names_stay)
{
	begin("");
	ids_fold(&yaml, slice_of(paths[_i][0]));
	ck_assert_str_eq(buffer_text(&yaml), paths[_i][paths[_i][1] != NULL]);
}

#define A "https://a.example"

static const struct {
	const char *keys, *calls[5], *wanted;
} cases[] = {
	{"", {"GET " A "/i/1", "GET " A "/i/2", "PUT " A "/i/3"}, "GET PUT a.example/i/*|"},
	{"", {"GET " A "/i/1", "POST " A "/i"}, "POST a.example/i|GET a.example/i/*|"},
	{"", {"POST " A "/100/x", "GET " A "/100/200"}, "GET a.example/*/*|POST a.example/100/x|"},
	{"",
     {"PUT " A "/repos/1/2", "PUT " A "/r/1/s/2"},
     "PUT a.example/r/*/s/*|PUT a.example/repos/1/2|"},
	{"", {"GET " A "/*/**"}, "GET a.example/%2A/%2A%2A|"},
	{"", {"WS http://a.example:81/"}, "WS http://a.example:81/|"},
	{"", {"tcp://db.example:5432", "dns:db.example"}, "tcp://db.example:5432|"},
	{"allow: [GET a.example]", {"GET " A "/", "PUT " A "/", "dns:a.example"}, "PUT a.example/|"},
	{"deny: [a.example/x]", {"GET " A "/x"}, ""},
	{"ask: [a.example]", {"GET " A "/x"}, ""},
	{"mode: learn", {"GET " A "/x"}, "GET a.example/x|"},
	{"mode: ask", {"GET " A "/x"}, "GET a.example/x|"},
	{"", {"GET https://pypi.org/simple/a/"}, "GET pypi.org/simple/a/|"},
	{"", {"GET https://pypi.org/simple/a/", "HEAD https://files.pythonhosted.org/a"}, "pypi|"},
	{"",
     {"GET https://pypi.org/a", "HEAD https://pypi.org/a", "POST https://upload.pypi.org/legacy/"},
     "pypi-write|"},
	{"",
     {"GET https://pypi.org/a", "HEAD https://pypi.org/a", "POST https://pypi.org/account/x"},
     "pypi|POST pypi.org/account/x|"},
	{"allow: [tls://files.pythonhosted.org]",
     {"GET https://pypi.org/a", "HEAD https://pypi.org/a"},
     "GET HEAD pypi.org/a|"},
	{"", {"dns:a.example"}, "!no_request|"},
	{"", {A ":8443"}, "!no_request|"},
	{"", {"GET https://203.0.113.7/"}, "!address|"},
	{"", {"GET http://localhost/"}, "!address|"},
	{"", {"GET https://mfrggzdfmztwq2lknnwg23tpobyxe43u.a.example/"}, "!data_in_name|"},
	{"", {"LEAK " A "/", "get " A "/"}, "!odd_method|!odd_method|"},
	{"", {"GET " A "/a/../b"}, "!ambiguous_path|"},
	{"", {"tcp://a.example:443"}, "!hides_requests|"},
	{"", {"tls://a.example", "GET " A "/"}, "GET a.example/|!hides_requests|"},
	{"allow: [GET a.example/x]", {"tls://a.example"}, "!hides_requests|"},
};

START_TEST(calls_become_rules)
{
	begin(cases[_i].keys);
	for (const char *const *call = cases[_i].calls; *call; call++)
		refuse(*call);
	expect(cases[_i].wanted);
}

static void refuse_many(const char *before, unsigned count, const char *after)
{
	for (unsigned i = 0; i < count; i++) {
		SCOPED(memory_release) char *text = memory_format("%sn%u%s", before, i, after);
		refuse(text);
	}
}

START_TEST(many_names_that_are_read_become_a_star)
{
	begin("");
	refuse_many("GET " A "/docs/", 8, "/index");
	refuse_many("GET " A "/few/", 7, "");
	refuse_many("PUT " A "/repos/", 8, "");
	ck_assert_uint_eq(finish().count, 1 + 7 + 8);
	assert_holds(buffer_text(&yaml), "      - GET a.example/docs/*/index  # 8 calls\n");
}

START_TEST(a_suspicious_call_spoils_its_path_and_all_widening)
{
	struct audit_entry call = calls_allowed("GET " A "/docs/n0");
	const struct slice flags[] = {SLICE("learned"), SLICE("placeholder_misdirected")};

	begin("");
	refuse_many("GET " A "/docs/", 10, "");
	call.flags = (struct audit_names){flags, COUNT_OF(flags)};
	wants_add(&wants, &call);
	finish();

	SCOPED(policy_release) struct policy *made = fixture_load(buffer_slice(&yaml));
	ck_assert_int_eq(fixture_reason(made->sandboxes, "GET " A "/docs/n0"), REASON_NOT_ALLOWED);
	ck_assert_int_eq(fixture_reason(made->sandboxes, "GET " A "/docs/n1"), REASON_NONE);
	assert_holds(
		buffer_text(&json),
		"{\"sandbox\":\"a\",\"kind\":\"suspicious\",\"reason\":\"placeholder_misdirected\","
		"\"call\":\"GET a.example/docs/n0\",\"host\":\"a.example\",\"calls\":2}\n");
}

START_TEST(what_an_entry_refused_is_named_and_gets_no_rule)
{
	struct audit_entry call = calls_refused("POST " A "/app/git-receive-pack", "git_ref");

	begin("git: [{repo: a.example/app, push: [dev]}]");
	call.detail = SLICE("{\"git\":{\"push\":[\"refs/heads/main\"]}}");
	wants_add(&wants, &call);
	call.detail = SLICE("{\"git\":{\"push\":[\"refs/heads/dev\"]}}");
	wants_add(&wants, &call);
	refuse("POST " A "/lib/git-receive-pack");
	ck_assert_uint_eq(finish().count, 2);
	assert_holds(buffer_text(&yaml),
	             "#     1 call: POST a.example/app/git-receive-pack [push refs/heads/main]\n");
	assert_holds(buffer_text(&yaml), "/lib/git-receive-pack  # 1 call; an entry under `git`");
}

START_TEST(a_made_sandbox_wants_rules_in_its_template_and_ancestors)
{
	struct audit_entry call = calls_refused("GET " A "/", "not_allowed");
	const struct slice ancestors[] = {SLICE("t"), SLICE("a"), SLICE("p")};

	begin("allow: [a.example]");
	call.sandbox = SLICE("task");
	call.from = SLICE("t");
	call.ancestors = (struct audit_names){ancestors, COUNT_OF(ancestors)};
	wants_add(&wants, &call);
	finish();
	ck_assert_str_eq(buffer_text(&yaml), "sandboxes:\n"
	                                     "  p:\n    allow:\n      - GET a.example/  # 1 call\n"
	                                     "  t:\n    allow:\n      - GET a.example/  # 1 call\n");
}

START_TEST(a_service_is_offered_for_prompts_but_not_for_unread_graphql)
{
	begin("");
	refuse("GET https://api.anthropic.com/v1/models");
	refuse("HEAD https://api.anthropic.com/v1/models");
	refuse("POST https://api.anthropic.com/v1/messages");
	refuse("GET https://api.github.com/user");
	refuse("HEAD https://api.github.com/user");
	refuse("POST https://api.github.com/graphql");
	expect("anthropic|POST api.github.com/graphql|GET HEAD api.github.com/user|");
}

/* A sandbox's keys, a refused call, and what is suggested. */
static const char *const provider_calls[][3] = {
	{"", "POST https://api.openai.com/v1/alpha/search", "openai|"},
	{"", "POST https://api.anthropic.com/v1/messages/count_tokens", "anthropic|"},
	{"", "POST https://api.openai.com/v1/batches", "!skips_check|"},
	{"use: openai", "POST https://api.openai.com/v1/threads/runs", "!skips_check|"},
	{"use: openai", "DELETE https://api.openai.com/v1/a", "DELETE api.openai.com/v1/a|"},
	{"use: openai", "POST https://api.openai.com/v1/responses/a",
     "POST api.openai.com/v1/responses/a|"},
	{"use: openai-write", "POST https://api.openai.com/v1/a", "POST api.openai.com/v1/a|"},
	{"", "POST https://bedrock-runtime.us-east-1.amazonaws.com/model/m/invoke", "!skips_check|"},
	{"", "POST https://us-east5-aiplatform.googleapis.com/v1/projects/p/a", "!skips_check|"},
	{"", "POST https://ours.openai.azure.com/openai/v1/responses", "!skips_check|"},
	{"use: azure-openai-write@ours.openai.azure.com",
     "POST https://theirs.openai.azure.com/openai/v1/responses", "!skips_check|"},
	{"use: azure-openai-write@ours.openai.azure.com", "POST https://ours.openai.azure.com/a",
     "POST ours.openai.azure.com/a|"},
	{"use: azure-openai@llm.example.com", "POST https://llm.example.com/openai/threads/runs",
     "!skips_check|"},
};

START_TEST(no_rule_skips_the_check_for_provider_fetches)
{
	begin(provider_calls[_i][0]);
	refuse(provider_calls[_i][1]);
	expect(provider_calls[_i][2]);
}

START_TEST(many_hosts_of_one_domain_get_no_rule)
{
	begin("");
	refuse_many("GET https://", 21, ".t.example/");
	refuse_many("GET https://", 20, ".u.example/");
	finish();
	assert_lacks(buffer_text(&yaml), "- GET n0.t.example");
	assert_holds(buffer_text(&yaml), "- GET n0.u.example");
}

START_TEST(a_flood_is_capped_and_spares_other_sandboxes)
{
	struct audit_entry call = calls_refused("GET " A "/", "not_allowed");

	begin("");
	refuse_many("GET " A "/", 10005, "");
	call.sandbox = SLICE("no");
	wants_add(&wants, &call);
	ck_assert_uint_eq(finish().left_out, 5);
	assert_holds(buffer_text(&yaml), "  \"no\":\n    allow:\n      - GET a.example/  # 1 call\n");
}

static const char *const methods[] = {"GET", "GET", "GET", "HEAD", "POST", "DELETE", "WS"};

static const char *invent_call(struct chance *chance, struct arena *arena, size_t method_count)
{
	static const char *const origins[] = {A, A, "http://get:8080", "https://pypi.org",
	                                      "https://api.github.com"};
	static const char *const segments[] = {
		"a",     "b",    "c",     "repos", "7",   "8.json",      "9fceb02", "*",
		"**",    "%2A",  "%2F",   "%2",    "a:",  ":1",          "x:12",    "'\"",
		"[a]",   "{a},", "&a!|>", "A",     "%41", "\xc3\xa9",    "\xff",    "a;b",
		"%252a", "-",    "~",     "1.*",   "1.",  "\xef\xbf\xbe"};
	const char *text = arena_format(arena, "%s %s", methods[chance_below(chance, method_count)],
	                                CHANCE_PICK(chance, origins));

	for (size_t depth = 1 + chance_below(chance, 3); depth--;)
		text = arena_format(arena, "%s/%s", text, CHANCE_PICK(chance, segments));
	return chance_below(chance, 8) ? text : arena_format(arena, "%s/", text);
}

START_TEST(the_output_loads_covers_its_calls_and_adds_no_method)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct chance chance = chance_seeded(_i);
	size_t method_count = 1 + (size_t)_i % COUNT_OF(methods);
	const char *calls[400];
	uint64_t claimed = 0;

	begin("");
	for (size_t i = 0; i < COUNT_OF(calls); i++)
		refuse(calls[i] = invent_call(&chance, &arena, method_count));

	struct suggestions result = finish();
	for (size_t i = 0; i < result.count; i++)
		claimed += result.items[i].doubt ? 0 : result.items[i].count;
	ck_assert_uint_eq(claimed, COUNT_OF(calls));

	SCOPED(policy_release) struct policy *loaded = fixture_load(buffer_slice(&yaml));
	for (size_t i = 0; i < COUNT_OF(calls); i++) {
		struct target target = fixture_target(calls[i]);
		ck_assert_msg(fixture_reason(loaded->sandboxes, calls[i]) == REASON_NONE, "%s", calls[i]);
		for (size_t j = method_count < 3 ? 3 : method_count; j <= COUNT_OF(methods); j++) {
			target.method = slice_of(j < COUNT_OF(methods) ? methods[j] : "PATCH");
			ck_assert_int_eq(policy_decide(loaded->sandboxes, &target).reason, REASON_NOT_ALLOWED);
		}
	}
}

START_TEST(calls_that_are_listed_apart_stay_in_comments)
{
	struct audit_entry call = calls_refused("GET " A "/", "ambiguous_path");

	begin("");
	refuse("GET " A "/fine");
	call.path = SLICE("/../\n      - \"*\"\r\x1b\xc2\x85\xe2\x80\xa8\xef\xbf\xbe\xff");
	wants_add(&wants, &call);
	ck_assert_uint_eq(finish().count, 2);

	SCOPED(policy_release) struct policy *loaded = fixture_load(buffer_slice(&yaml));
	ck_assert_uint_eq(loaded->sandboxes->own_allow->count, 1);
	assert_lacks(buffer_text(&yaml), "\x1b");
}

void unit_suite(TCase *tests)
{
	tcase_add_unchecked_fixture(tests, load_offers, free_offers);
	tcase_add_checked_fixture(tests, NULL, tear_down);
	unit_add_rows(tests, ids_become_stars_and_names_stay, paths);
	unit_add_rows(tests, calls_become_rules, cases);
	tcase_add_test(tests, many_names_that_are_read_become_a_star);
	tcase_add_test(tests, a_suspicious_call_spoils_its_path_and_all_widening);
	tcase_add_test(tests, what_an_entry_refused_is_named_and_gets_no_rule);
	tcase_add_test(tests, a_made_sandbox_wants_rules_in_its_template_and_ancestors);
	tcase_add_test(tests, a_service_is_offered_for_prompts_but_not_for_unread_graphql);
	unit_add_rows(tests, no_rule_skips_the_check_for_provider_fetches, provider_calls);
	tcase_add_test(tests, many_hosts_of_one_domain_get_no_rule);
	tcase_add_test(tests, a_flood_is_capped_and_spares_other_sandboxes);
	tcase_add_loop_test(tests, the_output_loads_covers_its_calls_and_adds_no_method, 0, 21);
	tcase_add_test(tests, calls_that_are_listed_apart_stay_in_comments);
}
