#include "daemon/audit/review/replay.h"
#include "daemon/audit/review/unused.h"
#include "tests/unit/daemon/audit/calls.h"

#define A "https://a.example"
#define KEY "secrets: {KEY: {to: [a.example/in]}, IDLE: {to: [a.example]}}\n"

/* "same", "skipped", or the new verdict. */
static const char *replayed(const struct policy *policy, const struct audit_entry *call)
{
	struct judgement now;
	enum replay_result result = replay_call(policy, call, &now);

	if (result == REPLAY_CHANGED)
		return judgement_name(now.kind);
	return result == REPLAY_SAME ? "same" : "skipped";
}

static const struct {
	const char *keys, *call, *refusal, *now;
} replays[] = {
	{"allow: [a.example]", "GET " A "/", NULL, "same"},
	{"allow: [POST a.example]", "GET " A "/", NULL, "deny"},
	{"allow: [a.example], deny: [a.example/x]", "GET " A "/x", NULL, "deny"},
	{"allow: [a.example], ask: [a.example/x]", "GET " A "/x", NULL, "ask"},
	{"allow: [a.example/x]", "GET " A "/y/../x", NULL, "deny"},
	{"mode: learn", "GET " A "/", NULL, "same"},
	{"mode: ask", "GET " A "/", "not_allowed", "ask"},
	{"allow: [a.example]", "GET " A "/", "not_allowed", "allow"},
	{"allow: [a.example]", "GET " A "/", "denied", "allow"},
	{"deny: [a.example]", "GET " A "/", "not_allowed", "same"},
	{"allow: [a.example]", "GET " A "/", "private_address", "skipped"},
	{"allow: [a.example]", "GET " A "/", "foreign_credential", "skipped"},
	{"allow: [a.example]", "GET " A "/", "over_budget", "skipped"},
	{"allow: [a.example]", "GET " A "/", "not_approved", "skipped"},
	{"allow: [a.example]", "TRACE " A "/", "denied", "same"},
	{"allow: [tls://a.example]", "GET " A "/", NULL, "same"},
	{"allow: [a.example]", "tls://a.example", NULL, "deny"},
	{"allow: ['tcp://a.example:81']", A ":81", "not_allowed", "allow"},
	{"allow: ['GET a.example:81/x']", A ":81", "not_allowed", "allow"},
	{"allow: [a.example]", "dns:a.example", "not_allowed", "allow"},
	{"allow: [b.example]", "dns:a.example", NULL, "deny"},
};

START_TEST(replay_tells_which_verdicts_change)
{
	SCOPED(policy_release) struct policy *policy = fixture_sandbox(replays[_i].keys);
	struct audit_entry call = replays[_i].refusal
	                              ? calls_refused(replays[_i].call, replays[_i].refusal)
	                              : calls_allowed(replays[_i].call);

	ck_assert_str_eq(replayed(policy, &call), replays[_i].now);
}

START_TEST(replay_minds_what_else_let_a_call_pass)
{
	SCOPED(policy_release)
	struct policy *policy = fixture_sandbox("deny: [a.example/no], ask: [a.example/ask]");
	struct audit_entry call = calls_allowed("GET " A "/");

	call.grant = SLICE("g");
	ck_assert_str_eq(replayed(policy, &call), "skipped");
	call.path = SLICE("/no");
	ck_assert_str_eq(replayed(policy, &call), "deny");
	call = calls_allowed("GET " A "/ask");
	call.approved_by = SLICE("root");
	ck_assert_str_eq(replayed(policy, &call), "same");
	call.flags = CALLS_NAMES("path_truncated");
	ck_assert_str_eq(replayed(policy, &call), "skipped");
	call = calls_allowed("GET " A "/");
	call.sandbox = SLICE("gone");
	ck_assert_str_eq(replayed(policy, &call), "deny");
	call.run = SLICE("r");
	ck_assert_str_eq(replayed(policy, &call), "skipped");
}

START_TEST(replay_minds_where_a_secret_may_go)
{
	SCOPED(policy_release)
	struct policy *policy =
		fixture_load(SLICE(KEY "sandboxes: {a: {allow: [a.example], secrets: [KEY]}}"));
	struct audit_entry call = calls_allowed("GET " A "/out");

	ck_assert_str_eq(replayed(policy, &call), "same");
	call.secrets = CALLS_NAMES("KEY");
	ck_assert_str_eq(replayed(policy, &call), "deny");
	call.path = SLICE("/in");
	ck_assert_str_eq(replayed(policy, &call), "same");
}

#define PUSH "POST " A "/app.git/git-receive-pack"
#define TO_MAIN "{\"git\":{\"push\":[\"refs/heads/main\"]}}"
#define PROMPT "POST https://api.anthropic.com/v1/messages"
#define FETCHES "{\"provider\":{\"fetch\":[\"web_fetch\"]}}"
#define REPO(keys) "git: [{repo: a.example/app, " keys "}]"

static const struct {
	const char *keys, *call, *refusal, *detail, *now;
} intents[] = {
	{REPO("push: [main]"), PUSH, NULL, TO_MAIN, "same"},
	{REPO("push: [dev]"), PUSH, NULL, TO_MAIN, "deny"},
	{REPO("ask: [main]"), PUSH, NULL, TO_MAIN, "ask"},
	{REPO("push: [main]"), PUSH, "git_ref", TO_MAIN, "allow"},
	{REPO("push: [dev]"), PUSH, "git_ref", TO_MAIN, "same"},
	{"allow: [a.example]", PUSH, "git_ref", TO_MAIN, "allow"},
	{REPO("push: [main]"), PUSH, NULL, "", "skipped"},
	{REPO("push: [main]"), PUSH, "git_ref", "", "skipped"},
	{REPO("push: [main]"), PUSH, "git_ref",
     "{\"git\":{\"push\":[\"refs/heads/main\"],\"omitted\":1}}", "skipped"},
	{REPO("push: []"), "POST " A "/app.git/git-upload-pack", "not_allowed", "", "allow"},
	{"use: [anthropic]", PROMPT, NULL, "{\"input_tokens\":1}", "same"},
	{"use: [anthropic]", PROMPT, "provider_fetch", FETCHES, "same"},
	{"use: [anthropic-write]", PROMPT, "provider_fetch", FETCHES, "allow"},
	{"graphql: [a.example/q]", "POST " A "/q", NULL, "{\"graphql\":{\"query\":[\"\"]}}", "same"},
	{"graphql: [a.example/q]", "POST " A "/q", NULL, "{\"graphql\":{\"mutation\":[\"m\"]}}",
     "deny"},
	{"graphql: [a.example/q]", "POST " A "/q", NULL, "{\"mcp\":{\"tool\":[\"t\"]}}", "skipped"},
	{"mcp: [{endpoint: a.example/q, tools: [t]}]", "POST " A "/q", "mcp_tool",
     "{\"mcp\":{\"tool\":[\"t\"]}}", "allow"},
};

START_TEST(replay_judges_what_a_call_did)
{
	SCOPED(policy_release) struct policy *policy = fixture_sandbox(intents[_i].keys);
	struct audit_entry call = intents[_i].refusal
	                              ? calls_refused(intents[_i].call, intents[_i].refusal)
	                              : calls_allowed(intents[_i].call);

	call.detail = slice_of(intents[_i].detail);
	ck_assert_str_eq(replayed(policy, &call), intents[_i].now);
}

START_TEST(replay_judges_a_made_sandbox_by_its_template_and_ancestors)
{
	SCOPED(policy_release)
	struct policy *policy =
		fixture_load(SLICE("sandboxes: {t: {allow: [a.example]}, p: {allow: [a.example/in]}}"));
	struct audit_entry call = calls_allowed("GET " A "/out");

	call.from = SLICE("t");
	ck_assert_str_eq(replayed(policy, &call), "same");
	call.ancestors = CALLS_NAMES("p");
	ck_assert_str_eq(replayed(policy, &call), "deny");
	call.path = SLICE("/in");
	ck_assert_str_eq(replayed(policy, &call), "same");
}

static void note_item(const struct unused_item *item, void *out)
{
	buffer_format(out, "%s:%s%s%s|", item->sandbox ? item->sandbox->name : "", item->text,
	              item->instead ? ">" : "", item->instead ? item->instead : "");
}

static void expect_unused(struct unused *unused, const char *wanted)
{
	SCOPED(buffer_release) struct buffer got = buffer_growing(SIZE_MAX / 2);

	unused_list(unused, note_item, &got);
	ck_assert_str_eq(buffer_text(&got), wanted);
}

static const struct {
	const char *file, *call, *unused;
} idle[] = {
	{"sandboxes: {a: {allow: [a.example, b.example], deny: [c.example], ask: [d.example]}}",
     "GET " A "/", "a:b.example|"},
	{"sandboxes: {a: {allow: [a.example, a.example/x]}}", "GET " A "/x", "a:a.example|"},
	{"sandboxes: {a: {allow: [a.example], deny: [a.example/x]}}", "GET " A "/x", "a:a.example|"},
	{"sandboxes: {a: {allow: [a.example]}}", "dns:a.example", "a:a.example|"},
	{"sandboxes: {a: {allow: [a.example]}, b: {allow: [a.example]}}", "GET " A "/", "b:a.example|"},
	{"sandboxes: {a: {use: [pypi, crates]}, b: {use: [pypi]}}", "GET https://pypi.org/",
     "a:crates|b:pypi|"},
	{"sandboxes: {a: {use: [pypi-write]}}", "GET https://pypi.org/", "a:pypi-write>pypi|"},
	{"sandboxes: {a: {use: [pypi-write]}}", "POST https://upload.pypi.org/legacy/", ""},
	{"sandboxes: {top: {allow: [a.example, b.example], use: [pypi]}, mid: {extends: [top]},"
     " a: {extends: [mid]}}",
     "GET " A "/", "top:pypi|top:b.example|"},
	{KEY "sandboxes: {a: {allow: [a.example], secrets: [KEY]}}", "GET " A "/in", ":IDLE|"},
	{KEY "sandboxes: {a: {extends: [t], allow: [a.example]}, t: {secrets: [KEY, IDLE]}}",
     "GET " A "/in", "t:IDLE|"},
	{"sandboxes: {a: {git: [a.example/app, a.example/lib], mcp: [b.example/mcp]}}",
     "GET " A "/app.git/info/refs", "a:a.example/lib|a:b.example/mcp|"},
	{"sandboxes: {a: {git: [a.example/app], allow: [a.example]}}", "GET " A "/", ""},
	{"sandboxes: {a: {git: [a.example/app], mode: learn}}", "GET " A "/", ""},
	{"sandboxes: {a: {git: [a.example/app, 'a.example/*']}}", "GET " A "/lib/info/refs", ""},
};

START_TEST(unused_lists_what_the_call_does_not_need)
{
	SCOPED(policy_release) struct policy *policy = fixture_load(slice_of(idle[_i].file));
	SCOPED(unused_release) struct unused unused = {.policy = policy};
	struct audit_entry call = calls_allowed(idle[_i].call);

	call.secrets = CALLS_NAMES("KEY");
	unused_add(&unused, &call);
	expect_unused(&unused, idle[_i].unused);
}

START_TEST(unused_keeps_a_write_form_for_a_mutation)
{
	SCOPED(policy_release) struct policy *policy = fixture_sandbox("use: [github-write]");
	SCOPED(unused_release) struct unused unused = {.policy = policy};
	struct audit_entry call = calls_allowed("POST https://api.github.com/graphql");

	call.secrets = CALLS_NAMES("GITHUB_TOKEN");
	call.detail = SLICE("{\"graphql\":{\"query\":[\"\"]}}");
	unused_add(&unused, &call);
	expect_unused(&unused, "a:github-write>github|");
	call.detail = SLICE("{\"graphql\":{\"mutation\":[\"addComment\"]}}");
	unused_add(&unused, &call);
	expect_unused(&unused, "");
}

START_TEST(unused_keeps_the_secret_of_a_granted_call)
{
	SCOPED(policy_release)
	struct policy *policy = fixture_load(SLICE(KEY "sandboxes: {a: {secrets: [KEY, IDLE]}}"));
	SCOPED(unused_release) struct unused unused = {.policy = policy};
	struct audit_entry call = calls_allowed("GET " A "/in");

	call.secrets = CALLS_NAMES("KEY");
	unused_add(&unused, &call);
	expect_unused(&unused, "a:KEY|a:IDLE|");
	call.grant = SLICE("g");
	unused_add(&unused, &call);
	expect_unused(&unused, "a:IDLE|");
}

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, replay_judges_what_a_call_did, intents);
	tcase_add_test(tests, replay_judges_a_made_sandbox_by_its_template_and_ancestors);
	tcase_add_test(tests, unused_keeps_a_write_form_for_a_mutation);
	tcase_add_test(tests, unused_keeps_the_secret_of_a_granted_call);
	unit_add_rows(tests, replay_tells_which_verdicts_change, replays);
	tcase_add_test(tests, replay_minds_what_else_let_a_call_pass);
	tcase_add_test(tests, replay_minds_where_a_secret_may_go);
	unit_add_rows(tests, unused_lists_what_the_call_does_not_need, idle);
}
