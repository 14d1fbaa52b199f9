/* Tests how entries load, which calls they cover, and how they rule on each act. */
#include "policy/inspect/specs/git.h"
#include "tests/unit/policy/fixture.h"

#define APP "git.test/acme/app"
#define PUSH "/git-receive-pack"

static const struct {
	const char *keys, *error;
} faults[] = {
	{"git: [{push: [a]}]", "needs \"repo\""},
	{"mcp: [{tools: [a]}]", "needs \"endpoint\""},
	{"git: [git.test]", "a path of 1 to 24 segments"},
	{"git: ['git.test/**']", "takes no **"},
	{"git: [POST " APP "]", "no method"},
	{"git: ['tcp://git.test:22']", "no tunnel"},
	{"git: [" APP ", git.test/ACME/app.git]", "is the same place as"},
	{"git: [{repo: " APP ", tools: [a]}]", "tools"},
	{"git: [{repo: " APP ", push: ['a b']}]", "is not a name"},
	{"git: [{repo: " APP ", push: ['v[0-9]']}]", "is not a name"},
	{"git: [{repo: " APP ", delete: [agent/]}]", "ends with a slash"},
	{"git: [" APP "], allow: ['tls://git.test']", "git " APP},
	{"git: [" APP "], allow: ['tcp://git.test:22']", "git " APP},
};

START_TEST(bad_entries_are_named)
{
	SCOPED(memory_release) char *text = memory_format("sandboxes: {a: {%s}}", faults[_i].keys);

	fixture_expect_error(slice_of(text), faults[_i].error);
}
END_TEST

START_TEST(an_entry_with_a_port_leaves_ssh_alone)
{
	SCOPED(policy_release)
	struct policy *policy =
		fixture_sandbox("git: ['git.test:443/acme/app'], allow: ['tcp://git.test:22']");

	ck_assert_int_eq(fixture_reason(&policy->sandboxes[0], "tcp://git.test:22"), REASON_NONE);
}
END_TEST

/* `alone` is the reason with the entry alone; `wide` is that when rules allow the whole host. */
static const struct {
	const char *call;
	enum reason alone, wide;
	bool is_bound;
} routes[] = {
	{"GET https://" APP ".git/info/refs", REASON_NONE, REASON_NONE, true},
	{"POST https://" APP PUSH, REASON_NONE, REASON_NONE, true},
	{"POST https://git.test/ACME/%41pp.GIT" PUSH "/", REASON_NONE, REASON_NONE, true},
	{"POST https://" APP "/.git" PUSH, REASON_NONE, REASON_NONE, true},
	{"POST https://" APP ".git/info/lfs/objects/batch", REASON_NONE, REASON_NONE, true},
	{"POST http://" APP PUSH, REASON_NOT_ALLOWED, REASON_NONE, true},
	{"POST https://git.test:8443/acme/app" PUSH, REASON_NOT_ALLOWED, REASON_NONE, true},
	{"POST https://" APP "2" PUSH, REASON_NOT_ALLOWED, REASON_NONE, false},
	{"GET https://" APP "/issues", REASON_NOT_ALLOWED, REASON_NONE, false},
	{"PUT https://" APP ".git/refs/heads/main", REASON_GIT_REF, REASON_GIT_REF, false},
	{"GET+POST https://" APP "/info/refs", REASON_GIT_REF, REASON_GIT_REF, false},
	{"POST https://git.test/acme%2Fapp" PUSH, REASON_AMBIGUOUS_PATH, REASON_AMBIGUOUS_PATH, false},
	{"POST https://" APP ".g%C4%B1t" PUSH, REASON_AMBIGUOUS_PATH, REASON_AMBIGUOUS_PATH, false},
	{"POST https://" APP ";x" PUSH, REASON_AMBIGUOUS_PATH, REASON_AMBIGUOUS_PATH, false},
	{"POST https://" APP "/../app" PUSH, REASON_AMBIGUOUS_PATH, REASON_AMBIGUOUS_PATH, false},
};

START_TEST(an_entry_binds_more_than_it_allows)
{
	SCOPED(policy_release) struct policy *alone = fixture_sandbox("git: [" APP "]");
	SCOPED(policy_release)
	struct policy *wide =
		fixture_sandbox("git: [" APP "], allow: [git.test, 'http://git.test', 'git.test:8443']");
	struct target target = fixture_target(routes[_i].call);
	struct verdict verdict = policy_decide(&wide->sandboxes[0], &target);

	ck_assert_int_eq(fixture_reason(&alone->sandboxes[0], routes[_i].call), routes[_i].alone);
	ck_assert_int_eq(verdict.reason, routes[_i].wide);
	ck_assert_int_eq(verdict.binding != NULL, routes[_i].is_bound);
}
END_TEST

static enum ruling ruling_on(const struct sandbox *sandbox, const struct intent *intent)
{
	struct target target = fixture_target("POST https://" APP PUSH);

	target.intent = intent;

	struct verdict verdict = policy_decide(sandbox, &target);
	return verdict_allows(&verdict) ? RULING_ALLOW : verdict.asks ? RULING_ASK : RULING_REFUSE;
}

#define ENTRY(keys) "git: [{repo: " APP ", " keys "}]"

static const struct {
	const char *keys;
	const struct act_kind *kind;
	enum ruling ruling;
	const char *name;
} acts[] = {
	{ENTRY("push: []"), &act_fetch, RULING_ALLOW, ""},
	{ENTRY("push: []"), &act_push, RULING_REFUSE, "refs/heads/a"},
	{ENTRY("push: []") ", mode: learn", &act_push, RULING_REFUSE, "refs/heads/a"},
	{ENTRY("push: []") ", mode: ask", &act_push, RULING_REFUSE, "refs/heads/a"},
	{ENTRY("push: [a]"), &act_push, RULING_ALLOW, "refs/heads/a"},
	{ENTRY("push: [a]"), &act_push, RULING_REFUSE, "refs/heads/A"},
	{ENTRY("push: [a]"), &act_delete, RULING_REFUSE, "refs/heads/a"},
	{ENTRY("push: [a]") ", deny: [git.test]", &act_push, RULING_REFUSE, "refs/heads/a"},
	{ENTRY("push: [a]") ", ask: [git.test]", &act_push, RULING_ASK, "refs/heads/a"},
	{ENTRY("push: [a/*]"), &act_push, RULING_REFUSE, "refs/heads/a/b/c"},
	{ENTRY("push: [a/**]"), &act_push, RULING_ALLOW, "refs/heads/a/b/c"},
	{ENTRY("push: [a/**]"), &act_push, RULING_REFUSE, "refs/heads/ab"},
	{ENTRY("push: [a*b*c]"), &act_push, RULING_ALLOW, "refs/heads/acbbc"},
	{ENTRY("push: ['**']"), &act_push, RULING_REFUSE, "refs/tags/v1"},
	{ENTRY("push: [refs/tags/v*]"), &act_push, RULING_ALLOW, "refs/tags/v1"},
	{ENTRY("push: ['**'], ask: [main]"), &act_push, RULING_ASK, "refs/heads/MAIN"},
	{ENTRY("ask: [a]"), &act_delete, RULING_REFUSE, "refs/heads/a"},
	{ENTRY("delete: [a]"), &act_delete, RULING_ALLOW, "refs/heads/a"},
	{ENTRY("delete: [a], ask: [a]"), &act_delete, RULING_ASK, "refs/heads/a"},
	{ENTRY("push: [a]"), &act_push_option, RULING_ALLOW, "ci.skip"},
	{ENTRY("push: [a]"), &act_push_option, RULING_REFUSE, "repo.private"},
	{ENTRY("push: [a]"), &act_push_option, RULING_ALLOW, "merge_request.create"},
	{ENTRY("push: [a]"), &act_push_option, RULING_REFUSE, "mr.auto_merge"},
	{ENTRY("push: [a]"), &act_push_option, RULING_REFUSE, ".mr . merge_when_pipeline_succeeds\r"},
	{ENTRY("options: []"), &act_push_option, RULING_REFUSE, "ci.skip"},
	{ENTRY("options: [repo.*]"), &act_push_option, RULING_ALLOW, "repo.private"},
	{ENTRY("push: []"), &act_lfs_download, RULING_ALLOW, ""},
	{ENTRY("push: []"), &act_lfs_upload, RULING_REFUSE, ""},
	{ENTRY("push: [a]"), &act_lfs_upload, RULING_ALLOW, ""},
	{ENTRY("push: [a]"), &act_lfs_lock, RULING_REFUSE, "refs/heads/b"},
	{ENTRY("ask: [a]"), &act_lfs_upload, RULING_ALLOW, "refs/heads/a"},
	{"git: [{repo: git.test/acme/*, push: [a]}, " APP "]", &act_push, RULING_REFUSE,
     "refs/heads/a"},
	{"extends: [base]", &act_push, RULING_ALLOW, "refs/heads/a"},
	{"extends: [base], git: [" APP ".git]", &act_push, RULING_REFUSE, "refs/heads/a"},
};

START_TEST(each_act_has_its_ruling_and_keeps_it_in_the_record)
{
	SCOPED(memory_release)
	char *text =
		memory_format("sandboxes: {a: {%s}, base: {" ENTRY("push: [a]") "}}", acts[_i].keys);
	SCOPED(policy_release) struct policy *policy = fixture_load(slice_of(text));
	SCOPED(buffer_release) struct buffer detail = buffer_growing(1024);
	SCOPED(arena_release) struct arena arena = {0};
	struct intent intent = {.kind = INTENT_GIT}, recorded;

	ck_assert(intent_add(&intent, &arena, acts[_i].kind, slice_of(acts[_i].name)));
	ck_assert_int_eq(ruling_on(&policy->sandboxes[0], &intent), acts[_i].ruling);
	intent_write_detail(&detail, &intent, NULL);
	ck_assert(intent_read_detail(buffer_slice(&detail), &arena, &recorded));
	ck_assert_int_eq(ruling_on(&policy->sandboxes[0], &recorded), acts[_i].ruling);
}
END_TEST

START_TEST(a_long_push_is_judged_whole_and_never_held)
{
	SCOPED(policy_release) struct policy *policy = fixture_sandbox(ENTRY("push: [a], ask: [b]"));
	SCOPED(buffer_release) struct buffer detail = buffer_growing(1 << 20);
	SCOPED(arena_release) struct arena arena = {0};
	struct intent intent = {.kind = INTENT_GIT};

	for (size_t i = 0; i < 1000; i++)
		ck_assert(intent_add(&intent, &arena, &act_push, SLICE("refs/heads/a")));
	ck_assert_int_eq(ruling_on(&policy->sandboxes[0], &intent), RULING_ALLOW);
	ck_assert(intent_add(&intent, &arena, &act_push, SLICE("refs/heads/b")));
	ck_assert_int_eq(ruling_on(&policy->sandboxes[0], &intent), RULING_REFUSE);
	intent_write_detail(&detail, &intent, &intent.acts[1000]);
	ck_assert(slice_ends_with(buffer_slice(&detail), SLICE("\"refs/heads/b\"],\"omitted\":454}}")));
}
END_TEST

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, bad_entries_are_named, faults);
	tcase_add_test(tests, an_entry_with_a_port_leaves_ssh_alone);
	unit_add_rows(tests, an_entry_binds_more_than_it_allows, routes);
	unit_add_rows(tests, each_act_has_its_ruling_and_keeps_it_in_the_record, acts);
	tcase_add_test(tests, a_long_push_is_judged_whole_and_never_held);
}
