#include "broker/sources/source.h"
#include "tests/unit/scratch.h"

#include <sys/stat.h>

static const struct source_spec from_file = {.kind = SOURCE_FILE, .name = "value"};
static const struct source_spec from_env = {.kind = SOURCE_ENV, .name = "MADE_UP"};

static void assert_value(const struct source_spec *spec, const char *expected)
{
	SCOPED(secret_release) struct secret value = {0};
	struct error error;

	ck_assert_msg(source_read(spec, &value, &error), "%s", error.text);
	assert_slice(secret_reveal(&value), expected);
}

static void assert_fault(const struct source_spec *spec, const char *cause)
{
	struct secret value = {0};
	struct error error;

	ck_assert(!source_read(spec, &value, &error));
	assert_contains(error.text, cause);
	ck_assert_ptr_null(strstr(error.text, "k3y"));
	ck_assert_uint_eq(value.length, 0);
}

static const struct {
	struct slice stored;
	const char *value, *cause;
} files[] = {
	{SLICE_INIT("k3y"), "k3y", NULL},
	{SLICE_INIT("k3y\n"), "k3y", NULL},
	{SLICE_INIT("k3y\r\n\r\n"), "k3y", NULL},
	{SLICE_INIT("\n k3y \t\n  \n"), "k3y", NULL},
	{SLICE_INIT("\u00a0k3y\u200b \u00a0\r\n"), "k3y", NULL},
	{SLICE_INIT("\ufeff\ufeffk3y\r"), "k3y", NULL},
	{SLICE_INIT("k3y\u00e0"), "k3y\u00e0", NULL},
	{SLICE_INIT("two words\n"), "two words", NULL},
	{SLICE_INIT("\xef\xbb\xbfk3y\r\n"), "k3y", NULL},
	{SLICE_INIT("\xff\xfek\0y\0\r\0\n\0"), "ky", NULL},
	{SLICE_INIT("\xfe\xff\0\xe9\x20\xac\xd8\x3d\xdd\x11"), "\u00e9\u20ac\U0001f511", NULL},
	{SLICE_INIT(""), NULL, "the file value is empty"},
	{SLICE_INIT("\xef\xbb\xbf\r\n"), NULL, "is empty"},
	{SLICE_INIT("k3y\r\nX-Other: 1\n"), NULL, "more than one line"},
	{SLICE_INIT("k3y\rx"), NULL, "control character"},
	{SLICE_INIT("k3y\0x"), NULL, "control character"},
	{SLICE_INIT("k3y\x7f"), NULL, "control character"},
	{SLICE_INIT("\xff\xfek\0y"), NULL, "broken UTF-16"},
	{SLICE_INIT("\xfe\xff\xd8\x3d\0k"), NULL, "broken UTF-16"},
};

START_TEST(a_file_is_read_as_it_was_meant)
{
	scratch_write("value", files[_i].stored);
	if (files[_i].value)
		assert_value(&from_file, files[_i].value);
	else
		assert_fault(&from_file, files[_i].cause);
}
END_TEST

static const struct {
	const char *stored, *pointer, *value, *cause;
} fields[] = {
	{"\xef\xbb\xbf{\r\n\"a\": {\"b\": \"k3y\"}}\r\n", "/a/b", "k3y", NULL},
	{"{\"a/b\": {\"~1\": [0, \"k3y\"]}}", "/a~1b/~01/1", "k3y", NULL},
	{"{\"\": \"k\\u0033y\"}", "/", "k3y", NULL},
	{"{\"a\": -12}", "/a", "-12", NULL},
	{"{\"a\": \"k3y\"}", "/a/b", NULL, "has no field /a/b"},
	{"[\"k3y\"]", "/1", NULL, "has no field /1"},
	{"{\"a\": [\"k3y\"]}", "/a", NULL, "neither a string nor a whole number"},
	{"{\"a\": null}", "/a", NULL, "neither a string nor a whole number"},
	{"{\"a\": \"\"}", "/a", NULL, "at /a, is empty"},
	{"{\"a\": \"k3y\\nx\"}", "/a", NULL, "more than one line"},
	{"{\"a\": \"k3y\\u0000x\"}", "/a", NULL, "is not JSON"},
	{"{\"a\": \"k3y\", \"a\": \"x\"}", "/a", NULL, "repeats a JSON key"},
	{"{\n\"a\": k3y}", "/a", NULL, "is not JSON, at line 2"},
	{"", "/a", NULL, "is not JSON, at line 1; it is empty"},
	{"{\"a\": \"k3y\",\r\n}", "/a", NULL, "at line 2; remove the comma"},
	{"{\"a\": [\"k3y\", ]}", "/a/0", NULL, "at line 1; remove the comma"},
	{"// ours\n{\"a\": \"k3y\"}", "/a", NULL, "at line 1; JSON has no comments"},
	{"{\"a\": \"k3y\"\n# ours\n}", "/a", NULL, "at line 2; JSON has no comments"},
	{"```json\n{\"a\": \"k3y\"}\n```", "/a", NULL, "remove the Markdown fence"},
};

START_TEST(a_field_is_picked)
{
	const struct source_spec spec = {SOURCE_FILE, "value", .pointer = fields[_i].pointer};

	scratch_write("value", slice_of(fields[_i].stored));
	if (fields[_i].value)
		assert_value(&spec, fields[_i].value);
	else
		assert_fault(&spec, fields[_i].cause);
}
END_TEST

START_TEST(what_is_no_file_is_refused_without_waiting)
{
	assert_fault(&from_file, "cannot read value: No such file");
	ck_assert_int_eq(mkfifo("value", 0600), 0);
	assert_fault(&from_file, "not a regular file");
}
END_TEST

START_TEST(a_variable_is_read)
{
	unsetenv("MADE_UP");
	assert_fault(&from_env, "the variable MADE_UP is not set");
	setenv("MADE_UP", "", 1);
	assert_fault(&from_env, "the variable MADE_UP is empty");
	setenv("MADE_UP", "k3y\r", 1);
	assert_value(&from_env, "k3y");
}
END_TEST

static const size_t lengths[] = {SECRET_VALUE_MAX - 1, SECRET_VALUE_MAX, SECRET_VALUE_MAX + 1,
                                 (size_t)6 * SECRET_VALUE_MAX};

START_TEST(the_length_is_limited)
{
	SCOPED(memory_release) char *value = memory_new(lengths[_i] + 1, 1);

	memset(value, 'x', lengths[_i]);
	scratch_write("value", slice_of(value));
	if (lengths[_i] <= SECRET_VALUE_MAX)
		assert_value(&from_file, value);
	else
		assert_fault(&from_file, "more than the limit of 16384 bytes");
}
END_TEST

void unit_suite(TCase *tests)
{
	scratch_use(tests);
	unit_add_rows(tests, a_file_is_read_as_it_was_meant, files);
	unit_add_rows(tests, a_field_is_picked, fields);
	tcase_add_test(tests, what_is_no_file_is_refused_without_waiting);
	tcase_add_test(tests, a_variable_is_read);
	unit_add_rows(tests, the_length_is_limited, lengths);
}
