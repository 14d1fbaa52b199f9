/* Tests the parser of records by comparing it with jansson. */
#include "base/os/clock.h"
#include "daemon/audit/read/entry.h"
#include "daemon/audit/read/scan.h"
#include "tests/unit/chance.h"
#include "tests/unit/daemon/audit/log.h"

#include <jansson.h>

enum {
	ROUNDS = 2500
};

static const struct slice pieces[] = {
	SLICE_INIT("\""),
	SLICE_INIT("\\"),
	SLICE_INIT("\\u"),
	SLICE_INIT("\\ud83d"),
	SLICE_INIT("\\ude00"),
	SLICE_INIT("\\ud83d\\ude00"),
	SLICE_INIT("\\u20ac"),
	SLICE_INIT("\\n"),
	SLICE_INIT("\xff"),
	SLICE_INIT("\xc2\x9b"),
	SLICE_INIT("\xe2\x80\xae"),
	SLICE_INIT("\xed\xa0\x80"),
	SLICE_INIT("\xf0\x9f\x98\x80"),
	SLICE_INIT("\x1f"),
	SLICE_INIT("\x7f"),
	SLICE_INIT("\t"),
	SLICE_INIT(" "),
	SLICE_INIT(","),
	SLICE_INIT(":"),
	SLICE_INIT("{"),
	SLICE_INIT("}"),
	SLICE_INIT("["),
	SLICE_INIT("]"),
	SLICE_INIT("0"),
	SLICE_INIT("-"),
	SLICE_INIT(".5"),
	SLICE_INIT("e1"),
	SLICE_INIT("null"),
	SLICE_INIT("plain"),
	SLICE_INIT(",\"x\":[{},[],1]"),
	SLICE_INIT(",\"host\":\"h\""),
};

/* The copy has no spare byte after it, so that an overrun is detected. */
static struct slice exact_copy(struct arena *arena, const struct buffer *text)
{
	struct slice bytes = buffer_slice(text);
	char *copy = arena_new(arena, bytes.length, 1);

	return slice_make(bytes.length ? memcpy(copy, bytes.data, bytes.length) : copy, bytes.length);
}

static struct slice any_text(struct chance *chance, struct arena *arena)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(SIZE_MAX);

	for (size_t count = chance_below(chance, 6); count; count--)
		buffer_add(&text, chance_below(chance, 30) ? CHANCE_PICK(chance, pieces) : SLICE("\0"));
	return arena_copy(arena, buffer_slice(&text));
}

/* Lines of each type from the real writer, without the header. */
static struct slice write_lines(struct chance *chance, struct arena *arena)
{
	SCOPED(log_release) struct log log = log_create(NULL);
	struct audit_outcome outcome = {.reason = REASON_NONE, .status = 200, .unsent = true};

	for (int64_t i = 0; i < ROUNDS; i += 3) {
		struct audit_call call = log_call(&log, i);
		struct slice secrets[] = {any_text(chance, arena), SLICE("A"), SLICE("B")};

		call.path = any_text(chance, arena);
		call.sandbox = any_text(chance, arena);
		call.secrets = secrets;
		call.secret_count = chance_below(chance, 4);
		call.detail = SLICE("{\"a\":[1,-2.5e3,true,null,{\"b\":\"c\\u0001\"}],\"d\":{}}");
		outcome.sent = chance_below(chance, INT64_MAX) >> chance_below(chance, 64);
		audit_begin(log.writer, &call);
		audit_end(log.writer, &call.id, &outcome);
		audit_whole(log.writer, &call, &outcome);
	}
	log_commit(&log);

	SCOPED(buffer_release) struct buffer text = buffer_growing(SIZE_MAX);
	ck_assert(file_read(log.path, &text, &(struct error){0}));
	return slice_skip(exact_copy(arena, &text), log.file.start.bytes);
}

static struct slice damage(struct chance *chance, struct arena *arena, struct slice line)
{
	SCOPED(buffer_release) struct buffer text = buffer_growing(SIZE_MAX);
	size_t at = 1 + chance_below(chance, line.length);

	buffer_add(&text, slice_head(line, at));
	if (chance_below(chance, 4))
		buffer_add(&text, CHANCE_PICK(chance, pieces));
	if (chance_below(chance, 10))
		buffer_add(&text, slice_skip(line, at + chance_below(chance, 3)));
	return exact_copy(arena, &text);
}

static bool says(const json_t *value, struct slice text)
{
	return slice_equal(slice_make(json_string_value(value), json_string_length(value)), text);
}

static void assert_agrees(const struct audit_entry *entry, const json_t *object)
{
	const json_t *secrets = json_object_get(object, "secrets");
	SCOPED(json_decrefp)
	json_t *detail = json_loadb(entry->detail.data, entry->detail.length, JSON_ALLOW_NUL, NULL);
	bool agrees = says(json_object_get(object, "id"), entry->id) &&
	              says(json_object_get(object, "path"), entry->path) &&
	              says(json_object_get(object, "host"), entry->host) &&
	              says(json_object_get(object, "sandbox"), entry->sandbox) &&
	              json_integer_value(json_object_get(object, "sent")) == (json_int_t)entry->sent &&
	              json_is_true(json_object_get(object, "unsent")) == entry->unsent &&
	              json_array_size(secrets) == entry->secrets.count &&
	              (detail ? json_equal(detail, json_object_get(object, "detail"))
	                      : !json_object_get(object, "detail"));

	for (size_t i = 0; agrees && i < entry->secrets.count; i++)
		agrees = says(json_array_get(secrets, i), entry->secrets.items[i]);
	ck_assert(agrees);
}

/* Returns whether the line is a record. */
static bool compare(struct slice line)
{
	SCOPED(audit_entry_release) struct audit_entry entry = {0};
	json_error_t error;
	SCOPED(json_decrefp)
	json_t *object = json_loadb(line.data, line.length, JSON_ALLOW_NUL, &error);
	struct slice rest = line, value;
	bool is_record = audit_entry_fill(&entry, line), is_json = scan_value(&rest, &value);

	scan_spaces(&rest);
	/* These are limits of jansson's own. */
	if (!object && (json_error_code(&error) == json_error_numeric_overflow ||
	                json_error_code(&error) == json_error_null_byte_in_key))
		return false;
	ck_assert_msg((is_json && !rest.length) == !!object && (object || !is_record), "%.*s",
	              SLICE_ARGS(line));
	if (is_record)
		assert_agrees(&entry, object);
	return is_record;
}

START_TEST(written_and_damaged_lines_read_as_in_jansson)
{
	SCOPED(arena_release) struct arena arena = {0};
	struct chance chance = chance_seeded(_i);
	struct slice rest = write_lines(&chance, &arena), line;
	size_t survivors = 0;

	while (slice_cut(&rest, '\n', &line)) {
		ck_assert_msg(compare(line), "%.*s", SLICE_ARGS(line));
		survivors += compare(damage(&chance, &arena, line));
	}
	ck_assert(survivors > ROUNDS / 10 && survivors < ROUNDS * 9 / 10);
}
END_TEST

#define END(members) "{\"type\":\"end\",\"id\":\"1\",\"ended\":\"complete\"" members "}"
/* The same in the writer's order. */
#define USUAL(members) "{\"type\":\"end\",\"id\":\"1\"" members ",\"ended\":\"complete\"}"

static const struct {
	const char *line;
	bool is_record;
} lines[] = {
	{END(""), true},
	{END(",\"newer\":[{\"a\":1.5}],\"host\":null"), true},
	{" { \"type\" : \"end\" , \"ended\" : \"x\" , \"id\" : \"1\" , \"sent\" : 1 } \r", true},
	{END(",\"sent\":9223372036854775807"), true},
	{END(",\"sent\":9223372036854775808"), false},
	{END(",\"sent\":-1"), false},
	{END(",\"sent\":1.0"), false},
	{END(",\"sent\":\"1\""), false},
	{END(",\"id\":\"2\""), false},
	{END(",\"\\u0069d\":\"2\""), false},
	{END(",\"type\":\"begin\""), false},
	{END(",\"flags\":[1]"), false},
	{END(",\"detail\":[]"), false},
	{END("") "x", false},
	{END(",\"detail\":null"), true},
	{USUAL(",\"host\":null,\"flags\":null,\"sent\":0"), true},
	{USUAL(",\"sent\":9223372036854775808"), false},
	{USUAL(",\"sent\":01"), false},
	{USUAL(",\"sent\":1e3"), false},
	{USUAL(",\"sent\":1,\"sent\":1"), false},
	{"{\"type\":\"end\",\"id\":\"1\"}", false},
	{"{\"type\":\"begin\",\"id\":\"1\",\"verdict\":\"allow\",\"time\":\"2027-02-29T08:00:00."
     "000Z\"}",
     false},
	{"", false},
};

START_TEST(a_record_is_more_than_json)
{
	SCOPED(audit_entry_release) struct audit_entry entry = {0};

	ck_assert(audit_entry_parse(&entry, slice_of(lines[_i].line)) == lines[_i].is_record);
	ck_assert(!lines[_i].is_record || entry.detail.length == 0);
}
END_TEST

START_TEST(nesting_has_a_limit)
{
	char text[2 * 65] = {0};
	struct slice rest = slice_make(text + 1, sizeof text - 2), value;

	memset(text, '[', sizeof text / 2);
	memset(text + sizeof text / 2, ']', sizeof text / 2);
	ck_assert(scan_value(&rest, &value));
	rest = slice_make(text, sizeof text);
	ck_assert(!scan_value(&rest, &value));
}
END_TEST

static const struct {
	const char *text;
	int64_t after_epoch; /* or -1 */
} times[] = {
	{"2027-01-15T08:00", 0},
	{"2027-01-16", 16 * HOUR},
	{"2027-01-15 08:00:01.5", 1500},
	{"2027-01-15T08:00:00.123456Z", 123},
	{"2027-01-15T10:30+02:00", 30 * MINUTE},
	{"2027-01-15T03:00:00-05:00", 0},
	{"2027-01-15T08", -1},
	{"2027-01-15T24:00", -1},
	{"2027-01-15T08:00:60", -1},
	{"2027-01-15T08:00Zx", -1},
	{"2027-04-31", -1},
	{"2100-02-29", -1},
	{"2027-00-01", -1},
};

START_TEST(typed_times)
{
	int64_t wall;
	bool sound = audit_time_parse(slice_of(times[_i].text), &wall);

	ck_assert_int_eq(sound ? wall - LOG_EPOCH : -1, times[_i].after_epoch);
}
END_TEST

START_TEST(written_times_come_back)
{
	for (int64_t wall = 0, read; wall < 200 * 365 * DAY; wall += 13 * DAY + 1234567) {
		char storage[32];
		struct buffer text = buffer_fixed(storage, sizeof storage);

		clock_format(&text, wall);
		ck_assert(audit_time_parse(buffer_slice(&text), &read) && read == wall);
	}
}
END_TEST

void unit_suite(TCase *tests)
{
	scratch_use(tests);
	tcase_add_loop_test(tests, written_and_damaged_lines_read_as_in_jansson, 0, 4);
	unit_add_rows(tests, a_record_is_more_than_json, lines);
	tcase_add_test(tests, nesting_has_a_limit);
	unit_add_rows(tests, typed_times, times);
	tcase_add_test(tests, written_times_come_back);
}
