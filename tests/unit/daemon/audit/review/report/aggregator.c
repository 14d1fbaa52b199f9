#include "daemon/audit/review/report/aggregator.h"
#include "base/os/clock.h"
#include "tests/unit/chance.h"
#include "tests/unit/daemon/audit/calls.h"

#include <jansson.h>

#define MIB (UINT64_C(1) << 20)

static struct aggregator *aggregator;
static struct report report;
static struct buffer out;

static void set_up(void)
{
	aggregator = aggregator_new(CALLS_EPOCH);
	out = buffer_growing(SIZE_MAX / 2);
}

static void tear_down(void)
{
	report_release(&report);
	aggregator_free(aggregator);
	buffer_release(&out);
}

static void add(struct audit_entry call)
{
	aggregator_add(aggregator, &call);
}

static void refresh(void)
{
	report_release(&report);
	report = (struct report){0};
	aggregator_report(aggregator, &report);
}

/* NULL if there is none. */
static const struct report_finding *found(enum report_finding_kind kind, const char *host)
{
	refresh();
	for (size_t i = 0; i < report.finding_count; i++)
		if (report.findings[i]->kind == kind &&
		    slice_equal(report.findings[i]->host, slice_of(host)))
			return report.findings[i];
	return NULL;
}

static struct figures figures_of(enum report_table which, const char *name)
{
	refresh();
	for (size_t i = 0; i < report.tables[which].count; i++)
		if (slice_equal(report.tables[which].items[i]->name, slice_of(name)))
			return report.tables[which].items[i]->figures;
	return (struct figures){0};
}

START_TEST(figures_add_up_by_sandbox_host_secret_and_model)
{
	struct audit_entry call = calls_allowed("POST https://model.example/v1");
	struct audit_entry folded = calls_refused("GET https://no.example/", "not_allowed");

	call.sent = 10;
	call.received = 200;
	call.secrets = CALLS_NAMES("KEY");
	call.detail = SLICE("{\"x\":\",\\\"input_tokens\\\":9\",\"model\":\"m-1\",\"input_tokens\":30,"
	                    "\"output_tokens\":4}");
	add(call);
	call.sandbox = SLICE("b");
	call.flags = CALLS_NAMES("usage_estimated");
	add(call);
	folded.count = 500;
	add(folded);
	call.kind = SLICE("admin");
	add(call);

	const struct figures both = {2, 0, 0, 20, 400, 60, 8, 1},
						 of_a = {501, 500, 0, 10, 200, 30, 4, 0};
	const struct figures got[] = {
		figures_of(REPORT_SANDBOXES, "a"), figures_of(REPORT_HOSTS, "model.example"),
		figures_of(REPORT_SECRETS, "KEY"), figures_of(REPORT_MODELS, "m-1")};
	for (size_t i = 0; i < COUNT_OF(got); i++)
		ck_assert_msg(memcmp(&got[i], i ? &both : &of_a, sizeof both) == 0, "row %zu", i);
	ck_assert_uint_eq(figures_of(REPORT_REASONS, "not_allowed").calls, 500);
	ck_assert_uint_eq(report.total.calls, 502);
}

START_TEST(a_sum_does_not_wrap)
{
	struct audit_entry call = calls_allowed("GET https://a.example/");

	call.count = call.sent = UINT64_MAX - 1;
	add(call);
	add(call);
	ck_assert_uint_eq(figures_of(REPORT_HOSTS, "a.example").sent, UINT64_MAX);
	report_write_html(&out, &report, 10);
	assert_holds(buffer_text(&out), "18,446,744,073,709,551,615");
}

START_TEST(flags_and_reasons_are_findings_in_order_of_gravity)
{
	struct audit_entry call = calls_allowed("GET https://a.example/");

	call.wall--;
	add(call);
	refresh();
	ck_assert_uint_eq(report.finding_count, 0);
	add(calls_refused("GET https://a.example/", "foreign_credential"));
	call.flags = CALLS_NAMES("secret_scrubbed");
	add(call);
	call.flags = CALLS_NAMES("placeholder_misdirected");
	add(call);
	add(call);
	ck_assert_uint_eq(found(FOUND_PLACEHOLDER_MISDIRECTED, "a.example")->count, 2);
	ck_assert_uint_eq(report.finding_count, 3);
	ck_assert_int_eq(report.findings[1]->kind, FOUND_SECRET_SCRUBBED);
	ck_assert_int_eq(report.findings[2]->kind, FOUND_FOREIGN_CREDENTIAL);
}

static const struct {
	unsigned lookups, names;
	int64_t gap;
	bool is_refused, is_burst;
} bursts[] = {
	{19, 19, 0, true, false},          {20, 20, 0, true, true},    {500, 19, 0, true, false},
	{99, 99, 0, false, false},         {100, 100, 0, false, true}, {300, 300, 10, true, true},
	{99, 99, 4 * SECOND, true, false},
};

START_TEST(a_burst_is_many_names_in_a_minute)
{
	for (unsigned i = 0; i < bursts[_i].lookups; i++) {
		SCOPED(memory_release)
		char *name = memory_format("dns:n%u.t.example", i % bursts[_i].names);
		struct audit_entry call =
			bursts[_i].is_refused ? calls_refused(name, "not_allowed") : calls_allowed(name);
		call.wall += i * bursts[_i].gap;
		add(call);
	}

	const struct report_finding *burst = found(FOUND_DNS_BURST, "t.example");
	ck_assert_uint_eq(report.finding_count, bursts[_i].is_burst);
	ck_assert_uint_eq(burst ? burst->count : 0, bursts[_i].is_burst ? bursts[_i].lookups : 0);
}

static const struct {
	uint64_t usual, sent;
	bool is_large;
} uploads[] = {
	{0, MIB - 1, false},
	{0, MIB, true},
	{MIB / 2, 5 * MIB - 1, false},
	{MIB / 2, 5 * MIB, true},
	{50 * MIB, 100 * MIB - 1, false},
	{50 * MIB, 100 * MIB, true},
};

START_TEST(an_upload_is_large_beside_those_before_it)
{
	struct audit_entry call = calls_allowed("POST https://a.example/usual");

	call.sent = uploads[_i].usual;
	add(call);
	call.path = SLICE("/large");
	call.sent = uploads[_i].sent;
	add(call);

	const struct report_finding *upload = found(FOUND_LARGE_UPLOAD, "a.example");
	ck_assert_int_eq(upload && slice_equal(upload->path, call.path), uploads[_i].is_large);
}

START_TEST(a_host_is_new_once_and_only_when_reached)
{
	struct audit_entry old = calls_allowed("GET https://old.example/");
	struct audit_entry tried = calls_refused("GET https://new.example/", "not_allowed");

	aggregator_remember(aggregator, &old);
	aggregator_remember(aggregator, &tried);
	add(old);
	add(tried);
	add(calls_allowed("dns:new.example"));
	ck_assert(!found(FOUND_NEW_HOST, "new.example"));
	add(calls_allowed("GET https://new.example/"));
	add(calls_allowed("GET https://new.example/"));
	ck_assert_uint_eq(found(FOUND_NEW_HOST, "new.example")->count, 1);
	ck_assert(!found(FOUND_NEW_HOST, "old.example"));
}

START_TEST(a_long_call_that_comes_late_shows_that_its_host_is_not_new)
{
	struct audit_entry call = calls_allowed("GET https://a.example/");

	add(call);
	ck_assert(found(FOUND_NEW_HOST, "a.example"));
	call.wall--;
	add(call);
	ck_assert(!found(FOUND_NEW_HOST, "a.example"));
}

START_TEST(a_rule_counts_each_call_once_across_other_rules_and_reports)
{
	struct audit_entry call = calls_allowed("GET https://a.example/");

	for (int i = 0; i < 9; i++) {
		call.rule = i % 3 == 2 ? SLICE("GET a.example/x") : SLICE("GET *");
		call.wall--;
		add(call);
		if (i == 4)
			refresh();
	}

	const struct report_finding *finding = found(FOUND_BROAD_RULE, "a.example");
	ck_assert_uint_eq(finding->count, 6);
	ck_assert_int_eq(finding->first, CALLS_EPOCH - 8);
	ck_assert_int_eq(finding->last, CALLS_EPOCH - 1);
}

static const struct {
	const char *rule, *source, *call, *other;
	unsigned count;
	const char *breadth;
} rules[] = {
	{"GET *", "f:1", "GET https://a.example/", NULL, 1, "every public name"},
	{"*.github.io", "f:1", "GET https://a.github.io/", NULL, 1, "anyone can get"},
	{"GET *.a.example", "f:1", "GET https://b.a.example/", NULL, 20, "one host"},
	{"GET *.a.example", "f:1", "GET https://b.a.example/", "GET https://c.a.example/", 20, NULL},
	{"a.example", "f:1", "GET https://a.example/", NULL, 20, "only read"},
	{"a.example", "f:1", "GET https://a.example/", NULL, 19, NULL},
	{"a.example", "f:1", "GET https://a.example/", "PUT https://a.example/", 20, NULL},
	{"a.example", "service a", "GET https://a.example/", NULL, 20, NULL},
	{"tls://a.example", "f:1", "tls://a.example", NULL, 20, NULL},
};

START_TEST(a_rule_is_broad_beside_its_calls)
{
	for (unsigned i = 0; i < rules[_i].count + (rules[_i].other != NULL); i++) {
		struct audit_entry call =
			calls_allowed(i < rules[_i].count ? rules[_i].call : rules[_i].other);
		call.wall--;
		call.rule = slice_of(rules[_i].rule);
		call.rule_source = slice_of(rules[_i].source);
		add(call);
	}
	refresh();
	ck_assert_uint_eq(report.finding_count, rules[_i].breadth != NULL);
	if (rules[_i].breadth)
		assert_holds(report.findings[0]->breadth, rules[_i].breadth);
}

START_TEST(a_flood_of_hosts_is_capped_and_hides_nothing_else)
{
	struct audit_entry late = calls_allowed("GET https://late.example/");

	for (unsigned i = 0; i < 30000; i++) {
		SCOPED(memory_release) char *name = memory_format("dns:n%u.d%u.example", i, i);
		char sandbox = (char)('a' + i % 20);
		struct audit_entry call = calls_refused(name, "not_allowed");
		call.sandbox = slice_make(&sandbox, 1);
		add(call);
	}
	late.flags = CALLS_NAMES("placeholder_misdirected");
	add(late);
	ck_assert(found(FOUND_PLACEHOLDER_MISDIRECTED, "late.example"));
	ck_assert_uint_eq(figures_of(REPORT_HOSTS, "late.example").calls, 1);
	ck_assert_uint_eq(figures_of(REPORT_HOSTS, "").calls, 30000 - 8192);
	ck_assert_uint_eq(report.total.calls, 30001);
	report_write_text(&out, &report, 5);
	assert_holds(buffer_text(&out), "too many hosts to list: (other) holds 21,808 calls");
}

START_TEST(the_timeline_keeps_each_call_in_its_bar)
{
	struct chance chance = chance_seeded(_i);
	struct timeline timeline = {0};
	int64_t times[200];

	for (size_t i = 0; i < COUNT_OF(times); i++) {
		times[i] = CALLS_EPOCH + (int64_t)chance_below(&chance, (size_t)1000 << (2 * _i));
		timeline_add(&timeline, times[i], (struct timeline_bar){1, 0});
	}
	for (size_t i = 0; i < COUNT_OF(times); i++)
		timeline.bars[(times[i] - timeline.start) / timeline.width].calls--;
	for (size_t i = 0; i < TIMELINE_BARS; i++)
		ck_assert_uint_eq(timeline.bars[i].calls, 0);
}

START_TEST(hostile_bytes_stay_text_in_every_form)
{
	const struct slice hostile = SLICE("<img src=x>\x1b[2J\n\"'&\xff\xe2\x80\xae");
	struct audit_entry call = calls_refused("GET https://a.example/", "foreign_credential");

	call.sandbox = call.host = call.path = call.method = hostile;
	call.secrets = (struct audit_names){&hostile, 1};
	add(call);
	refresh();
	report_write_html(&out, &report, 10);
	assert_lacks(buffer_text(&out), "<img");
	assert_holds(buffer_text(&out), "&#60;img src=x&#62;\\x1b[2J\\x0a&#34;&#39;&#38;\\xff");
	report_write_text(&out, &report, 10);

	size_t start = buffer_length(&out);
	buffer_add_byte(&out, '\n');
	aggregator_write_json(&out, aggregator, 10);
	for (const char *c = buffer_text(&out); *c; c++)
		ck_assert(*c == '\n' || (*c >= ' ' && *c <= '~') || c >= out.data + start);

	json_t *parsed = json_loads(buffer_text(&out) + start, JSON_REJECT_DUPLICATES, NULL);
	ck_assert_uint_eq(json_array_size(json_object_get(parsed, "findings")), 1);
	json_decref(parsed);
}

void unit_suite(TCase *tests)
{
	tcase_add_checked_fixture(tests, set_up, tear_down);
	tcase_add_test(tests, figures_add_up_by_sandbox_host_secret_and_model);
	tcase_add_test(tests, a_sum_does_not_wrap);
	tcase_add_test(tests, flags_and_reasons_are_findings_in_order_of_gravity);
	unit_add_rows(tests, a_burst_is_many_names_in_a_minute, bursts);
	unit_add_rows(tests, an_upload_is_large_beside_those_before_it, uploads);
	tcase_add_test(tests, a_host_is_new_once_and_only_when_reached);
	tcase_add_test(tests, a_long_call_that_comes_late_shows_that_its_host_is_not_new);
	tcase_add_test(tests, a_rule_counts_each_call_once_across_other_rules_and_reports);
	unit_add_rows(tests, a_rule_is_broad_beside_its_calls, rules);
	tcase_add_test(tests, a_flood_of_hosts_is_capped_and_hides_nothing_else);
	tcase_add_loop_test(tests, the_timeline_keeps_each_call_in_its_bar, 0, 16);
	tcase_add_test(tests, hostile_bytes_stay_text_in_every_form);
}
