#include "daemon/audit/show/view.h"
#include "base/json/writer.h"
#include "daemon/audit/read/reader.h"
#include "tests/unit/daemon/audit/log.h"

static const struct slice secret_names[] = {SLICE_INIT("API_KEY")};
static const struct address origin_address = {ADDRESS_V4, {203, 0, 113, 7}};

static struct log record;
static struct audit_call call;
static struct buffer json, text;

static void set_up(void)
{
	record = log_create(NULL);
	call = log_call(&record, 123);
	call.id = (struct audit_id){"1"};
	json = text = buffer_growing(SIZE_MAX);
}

/* Writes the call, with its end if it has one, and reads it back into both views. */
static void show(const struct audit_outcome *outcome)
{
	SCOPED(audit_reader_release)
	struct audit_reader *reader = audit_reader_new(".", (struct audit_reader_options){0});
	const struct audit_entry *entry;
	struct error error;

	audit_begin(record.writer, &call);
	if (outcome)
		audit_end(record.writer, &call.id, outcome);
	log_commit(&record);
	ck_assert(audit_reader_refresh(reader, &error));
	ck_assert_int_eq(audit_reader_next(reader, &entry, &error), AUDIT_STEP_CALL);
	audit_view_json(&json, entry);
	audit_view_text(&text, entry, &(struct audit_columns){0});
}

START_TEST(a_call_and_its_end_are_one_line)
{
	call.client = SLICE("10.200.0.2");
	call.rule = SLICE("a.example");
	call.rule_source = SLICE("keymoat.yaml:31");
	call.policy = SLICE("9c1f");
	call.secrets = secret_names;
	call.secret_count = 1;
	call.flags = AUDIT_PLACEHOLDER_MISDIRECTED;
	show(&(struct audit_outcome){.reason = REASON_NONE,
	                             .status = 200,
	                             .address = origin_address,
	                             .sent = 1812,
	                             .received = 9120,
	                             .microseconds = 840020,
	                             .flags = AUDIT_PLACEHOLDER_MISDIRECTED | AUDIT_HANDSHAKE_FAILED,
	                             .complete = true});
	assert_slice(
		buffer_slice(&json),
		"{\"id\":\"1\",\"time\":\"2027-01-15T08:00:00.123Z\",\"sandbox\":\"coder\","
		"\"labels\":{},\"client\":\"10.200.0.2\",\"kind\":\"http\",\"verdict\":\"allow\","
		"\"reason\":null,\"rule\":\"a.example\",\"rule_source\":\"keymoat.yaml:31\","
		"\"policy\":\"9c1f\",\"method\":\"GET\",\"scheme\":\"https\",\"host\":\"a.example\","
		"\"port\":443,\"path\":\"/\",\"address\":\"203.0.113.7\",\"status\":200,"
		"\"sent\":1812,\"received\":9120,\"duration_ms\":840.02,\"secrets\":[\"API_KEY\"],"
		"\"flags\":[\"placeholder_misdirected\",\"handshake_failed\"],"
		"\"ended\":\"complete\"}\n");
	assert_slice(buffer_slice(&text),
	             "2027-01-15T08:00:00.123Z coder        allow 200   840ms GET     "
	             "https://a.example/ secret=API_KEY placeholder_misdirected handshake_failed\n");
}
END_TEST

START_TEST(what_is_unknown_is_null)
{
	call = (struct audit_call){.id = {"1"},
	                           .time = LOG_EPOCH,
	                           .kind = AUDIT_ADMIN,
	                           .reason = REASON_NONE,
	                           .count = 3,
	                           .user = SLICE("ann"),
	                           .detail = SLICE("{\"pid\":7}")};
	show(NULL);
	assert_slice(
		buffer_slice(&json),
		"{\"id\":\"1\",\"time\":\"2027-01-15T08:00:00.000Z\",\"sandbox\":null,\"labels\":{},"
		"\"client\":null,\"kind\":\"admin\",\"verdict\":\"allow\",\"reason\":null,"
		"\"rule\":null,\"rule_source\":null,\"policy\":null,\"method\":null,"
		"\"scheme\":null,\"host\":null,\"port\":null,\"path\":null,\"address\":null,"
		"\"status\":null,\"sent\":null,\"received\":null,\"duration_ms\":null,"
		"\"secrets\":[],\"flags\":[],\"ended\":\"unknown\",\"count\":3,\"user\":\"ann\","
		"\"detail\":{\"pid\":7}}\n");
	assert_slice(buffer_slice(&text),
	             "2027-01-15T08:00:00.000Z -            allow   -       - -       "
	             "- count=3 user=ann pid=7 ended=unknown\n");
}
END_TEST

static const struct {
	enum reason decided, ended;
	const char *verdict, *reason;
	bool secret_given;
} verdicts[] = {
	{REASON_DENIED, REASON_NONE, "deny", "denied", false},
	{REASON_DENIED, REASON_ORIGIN_TIMEOUT, "deny", "denied", false},
	{REASON_NONE, REASON_PRIVATE_ADDRESS, "deny", "private_address", false},
	{REASON_NONE, REASON_SECRET_UNAVAILABLE, "deny", "secret_unavailable", false},
	{REASON_NONE, REASON_CONNECT_FAILED, "allow", "connect_failed", false},
	{REASON_NONE, REASON_CONNECT_FAILED, "allow", "connect_failed", true},
	{REASON_NONE, REASON_ORIGIN_TIMEOUT, "allow", "origin_timeout", true},
	{REASON_NONE, REASON_NOT_ALLOWED, "deny", "not_allowed", true},
};

START_TEST(the_reasons_settle_the_verdict_and_the_secrets)
{
	SCOPED(memory_release)
	char *expected = memory_format("\"verdict\":\"%s\",\"reason\":\"%s\"", verdicts[_i].verdict,
	                               verdicts[_i].reason);

	call.reason = verdicts[_i].decided;
	call.secrets = secret_names;
	call.secret_count = 1;
	show(&(struct audit_outcome){.reason = verdicts[_i].ended,
	                             .address = origin_address,
	                             .unsent = !verdicts[_i].secret_given});
	assert_contains(buffer_text(&json), expected);
	assert_contains(buffer_text(&json),
	                verdicts[_i].secret_given ? "\"secrets\":[\"API_KEY\"]" : "\"secrets\":[]");
}
END_TEST

START_TEST(hostile_bytes_stay_text)
{
	struct origin origin = {.scheme = SCHEME_HTTP, .port = 8080};

	ck_assert(host_parse(SLICE("[2001:db8::1]"), &origin.host));
	call.origin = &origin;
	call.path = SLICE("/\x1b[2J\n\0 denied\xc2\x9b");
	show(NULL);
	assert_contains(buffer_text(&json), "\"/\\u001b[2J\\u000a\\u0000 denied\\u009b\"");
	assert_contains(
		buffer_text(&text),
		" http://[2001:db8::1]:8080/\\x1b[2J\\x0a\\x00\\x20denied\\xc2\\x9b ended=unknown\n");
}
END_TEST

START_TEST(late_detail_joins_the_early_and_is_shown_briefly)
{
	call.labels = SLICE("{\"team\":\"web\"}");
	call.flags = AUDIT_LEARNED;
	call.grant = SLICE("g1");
	call.approved_by = SLICE("ann");
	call.detail = SLICE(
		"{\"git\":{\"refs\":[\"a b\",\"\\u001b\",\"\xc2\x9b\",\"d\",\"e\"]},\"model\":\"m\"}");
	show(&(struct audit_outcome){.reason = REASON_NONE,
	                             .complete = true,
	                             .detail = SLICE("{\"model\":\"m-1\",\"tokens\":12}")});
	assert_contains(buffer_text(&json), "\"labels\":{\"team\":\"web\"}");
	assert_contains(
		buffer_text(&json),
		"\"grant\":\"g1\",\"approved_by\":\"ann\",\"detail\":{\"git\":{\"refs\":"
		"[\"a b\",\"\\u001b\",\"\\u009b\",\"d\",\"e\"]},\"model\":\"m-1\",\"tokens\":12}}\n");
	assert_contains(buffer_text(&text),
	                "/ learned grant=g1 approved_by=ann "
	                "git.refs=a\\x20b,\\x1b,\\xc2\\x9b,+2 model=m-1 tokens=12\n");
}
END_TEST

/* If each key were compared with each, this would outlast the time limit by far. */
START_TEST(details_with_very_many_keys_are_joined)
{
	SCOPED(buffer_release) struct buffer detail = buffer_growing(SIZE_MAX / 2);
	SCOPED(audit_entry_release) struct audit_entry joined = {0};

	jsonw_open(&detail, NULL, '{');
	for (unsigned i = 0; i < 50000; i++)
		buffer_format(&detail, "%s\"%u\":0", i ? "," : "", i);
	jsonw_close(&detail, '}');
	joined.detail = buffer_slice(&detail);
	audit_entry_join(&joined, &(struct audit_entry){.detail = joined.detail});
	ck_assert(slice_equal(joined.detail, buffer_slice(&detail)));
}
END_TEST

void unit_suite(TCase *tests)
{
	scratch_use(tests);
	tcase_add_checked_fixture(tests, set_up, NULL);
	tcase_add_test(tests, a_call_and_its_end_are_one_line);
	tcase_add_test(tests, what_is_unknown_is_null);
	unit_add_rows(tests, the_reasons_settle_the_verdict_and_the_secrets, verdicts);
	tcase_add_test(tests, late_detail_joins_the_early_and_is_shown_briefly);
	tcase_add_test(tests, details_with_very_many_keys_are_joined);
	tcase_add_test(tests, hostile_bytes_stay_text);
}
