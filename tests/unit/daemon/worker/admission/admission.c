#include "tests/unit/daemon/worker/admission/fixture.h"

#define SANDBOX(keys) "sandboxes: {a: {" keys "}}"
#define ALLOWS SANDBOX("allow: 'tcp://a.test:22'")
#define ASKS SANDBOX("ask: 'tcp://a.test:22'")
#define REFUSES SANDBOX("")
#define GRANT_ID "0123456789ab"

static struct admission admission;
static struct buffer events; /* what the owner was told, in order */
static bool waits_before_record;

static void on_held(struct admission *own)
{
	(void)own;
	buffer_add_text(&events, "held ");
}

static void on_allowed(struct admission *own)
{
	buffer_add_text(&events, "allowed ");
	if (!waits_before_record)
		admission_record(own, (struct admission_cost){0});
}

static void on_recorded(struct admission *own)
{
	ck_assert_int_gt(count_in_log(own->log.id.text), 0);
	buffer_add_text(&events, "recorded ");
}

static void on_refused(struct admission *own, const struct failure *failure)
{
	struct call_log_facts facts = admission_facts(own);

	buffer_format(&events, "%s ", reason_info(failure->reason)->name);
	call_log_fail(&own->log, &facts, failure->reason);
	admission_end(own, false);
}

static void begin(void)
{
	static const struct admission_owner owner = {
		.held = on_held, .allowed = on_allowed, .recorded = on_recorded, .refused = on_refused};

	admission = (struct admission){.target = fixture_target("tcp://a.test:22")};
	admission_init(&admission, &owner, AUDIT_TUNNEL,
	               (struct caller){&services.tenants, services.tenant, "", NULL},
	               &services.approval_requests);
	admission_decide(&admission);
	admission_proceed(&admission);
}

static void load(const char *policy)
{
	snapshot_free(services_load(policy));
}

static void reload(const char *policy)
{
	SCOPED(snapshot_release) struct snapshot *old = services_load(policy);

	admission_decide_again(&admission);
	admission_enforce(&admission);
}

static struct grant_balance *grant(uint64_t uses, uint64_t bytes)
{
	SCOPED(buffer_release) struct buffer body = buffer_growing(CHANNEL_BODY_MAX);
	struct grant_terms terms = {GRANT_ID, "a", clock_boot() + HOUR, .uses = uses, .bytes = bytes};
	struct grant_balance *balance = budgets_grant_balance(services.tenants.budgets, 0);

	balance->uses = uses;
	balance->bytes = bytes;
	buffer_add(&body, slice_make(&terms, sizeof terms));
	buffer_add_counted(&body, SLICE("tcp://a.test:22"), 2);
	buffer_add_counted(&body, SLICE(""), 2); /* no exceptions */
	struct reader reader = reader_of(buffer_slice(&body));
	ck_assert(grant_use_on_grant(&services.grant_use, services.tenants.budgets, &reader));
	return balance;
}

/* Runs a turn first. */
static void expect_events(const char *expected)
{
	turn();
	ck_assert_str_eq(buffer_text(&events), expected);
	buffer_release(&events);
}

static void set_up(void)
{
	services_open();
	events = buffer_growing(1024);
	waits_before_record = false;
}

static void tear_down(void)
{
	admission_end(&admission, true);
	buffer_release(&events);
	services_close();
}

START_TEST(the_owner_goes_on_only_once_the_record_is_written)
{
	load(ALLOWS);
	begin();
	ck_assert_str_eq(buffer_text(&events), "allowed ");
	ck_assert_int_eq(count_in_log("a.test"), 0);
	expect_events("allowed recorded ");
}

START_TEST(an_owner_that_leaves_before_the_write_is_not_called)
{
	load(ALLOWS);
	begin();
	admission_end(&admission, false);
	expect_events("allowed ");
	ck_assert_int_eq(count_in_log("aborted"), 1);
}

START_TEST(a_target_that_no_rule_allows_is_refused)
{
	load(REFUSES);
	begin();
	expect_events("not_allowed ");
	ck_assert_int_eq(count_in_log("not_allowed"), 1);
}

START_TEST(a_full_log_refuses_and_gives_the_use_back)
{
	load(REFUSES);
	struct grant_balance *balance = grant(1, 0);
	audit_queue_set_terms(services.tenants.audit_queue, UINT64_MAX, true);
	begin();
	expect_events("allowed audit_unavailable ");
	ck_assert_uint_eq(balance->uses, 1);
}

static const struct {
	enum reply reply;
	const char *events, *logged;
} replies[] = {
	{REPLY_APPROVED, "allowed recorded ", "\"approved_by\":\"ann\""},
	{REPLY_REFUSED, "not_approved ", "not_approved"},
	{REPLY_LATE, "not_approved ", "not_approved"},
	{REPLY_FULL, "over_budget ", "over_budget"},
};

START_TEST(the_reply_settles_a_held_admission)
{
	load(ASKS);
	begin();
	expect_events("held ");
	ck_assert_int_eq(count_sent_to_keeper(FROM_WORKER_APPROVAL_REQUEST), 1);
	ck_assert_int_eq(count_in_log("a.test"), 0);
	reply_as_operator(replies[_i].reply);
	expect_events(replies[_i].events);
	ck_assert_int_eq(count_in_log(replies[_i].logged), 1);
}

START_TEST(an_owner_that_leaves_while_held_is_recorded_as_not_approved)
{
	load(ASKS);
	begin();
	admission_end(&admission, false);
	reply_as_operator(REPLY_APPROVED);
	expect_events("held ");
	ck_assert_int_eq(count_sent_to_keeper(FROM_WORKER_WITHDRAWAL), 1);
	ck_assert_int_eq(count_in_log("not_approved"), 1);
}

static const struct {
	const char *before, *after, *events;
	int withdrawals;
} reloads[] = {
	{ASKS, ASKS, "held ", 0},           {ASKS, ALLOWS, "allowed recorded ", 1},
	{ASKS, REFUSES, "not_allowed ", 1}, {ALLOWS, ALLOWS, "", 0},
	{ALLOWS, ASKS, "not_approved ", 0}, {ALLOWS, REFUSES, "not_allowed ", 0},
};

START_TEST(a_reload_judges_again)
{
	load(reloads[_i].before);
	begin();
	turn();
	buffer_release(&events);
	reload(reloads[_i].after);
	expect_events(reloads[_i].events);
	ck_assert_int_eq(count_sent_to_keeper(FROM_WORKER_WITHDRAWAL), reloads[_i].withdrawals);
}

START_TEST(an_approval_outlasts_a_reload_but_not_its_rule)
{
	load(ASKS);
	begin();
	reply_as_operator(REPLY_APPROVED);
	expect_events("held allowed recorded ");
	reload(ASKS);
	expect_events("");
	reload(REFUSES);
	expect_events("not_allowed ");
}

START_TEST(a_use_is_spent_only_by_a_recorded_admission)
{
	load(REFUSES);
	struct grant_balance *balance = grant(1, 0);
	waits_before_record = true;
	begin();
	ck_assert_uint_eq(balance->uses, 0);
	admission_end(&admission, false);
	ck_assert_uint_eq(balance->uses, 1);

	waits_before_record = false;
	begin();
	reload(REFUSES);
	expect_events("allowed allowed recorded ");
	admission_end(&admission, true);
	begin();
	expect_events("not_allowed ");
	ck_assert_int_eq(count_in_log(GRANT_ID), 1);
}

START_TEST(bytes_stop_where_the_grant_ends)
{
	struct slice data = SLICE("12345678");
	struct failure failure;

	load(REFUSES);
	grant(0, 5);
	begin();
	expect_events("allowed recorded ");
	ck_assert(!admission_charge(&admission, LIMIT_SENT, &data, &failure));
	assert_slice(data, "12345");
	ck_assert_str_eq(failure.cause, "its grant has ended");
}

START_TEST(a_spent_budget_refuses_before_the_record)
{
	load(SANDBOX("allow: 'tcp://a.test:22', limits: {requests: 1/day}"));
	begin();
	expect_events("allowed recorded ");
	admission_end(&admission, true);
	begin();
	expect_events("allowed over_budget ");
}

void unit_suite(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_add_test(tests, the_owner_goes_on_only_once_the_record_is_written);
	tcase_add_test(tests, an_owner_that_leaves_before_the_write_is_not_called);
	tcase_add_test(tests, a_target_that_no_rule_allows_is_refused);
	tcase_add_test(tests, a_full_log_refuses_and_gives_the_use_back);
	unit_add_rows(tests, the_reply_settles_a_held_admission, replies);
	tcase_add_test(tests, an_owner_that_leaves_while_held_is_recorded_as_not_approved);
	unit_add_rows(tests, a_reload_judges_again, reloads);
	tcase_add_test(tests, an_approval_outlasts_a_reload_but_not_its_rule);
	tcase_add_test(tests, a_use_is_spent_only_by_a_recorded_admission);
	tcase_add_test(tests, bytes_stop_where_the_grant_ends);
	tcase_add_test(tests, a_spent_budget_refuses_before_the_record);
}
