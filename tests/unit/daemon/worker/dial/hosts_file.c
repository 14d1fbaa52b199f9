#include "daemon/worker/dial/hosts_file.h"
#include "tests/unit/policy/fixture.h"

static struct answer find(const struct hosts_file *file)
{
	struct answer answer = {0};
	struct host host;

	ck_assert(host_parse(SLICE("a.test"), &host));
	bool found = hosts_file_find(file, &host, &answer);
	ck_assert(found == (answer.count > 0));
	return answer;
}

static const struct {
	const char *text, *addresses;
} rows[] = {
	{"", ""},
	{"10.0.0.1 a.test", "10.0.0.1 "},
	{" \t10.0.0.1\tb.test  A.Test.\r\n", "10.0.0.1 "},
	{"10.0.0.1 a.test\n\n::1 a.test\n", "10.0.0.1 ::1 "},
	{"# 10.0.0.1 a.test\n10.0.0.2 b.test # a.test\n10.0.0.3 a.test#c", "10.0.0.3 "},
	{"a.test 10.0.0.1\n10.1 a.test\nfe80::1%lo a.test\n10.0.0.2\n", ""},
	{"10.0.0.1 b..test a.test", "10.0.0.1 "},
	{"10.0.0.1 b.a.test test *.test", ""},
};

START_TEST(lines_give_names_their_addresses)
{
	SCOPED(hosts_file_release) struct hosts_file file = {0};
	SCOPED(buffer_release) struct buffer out = buffer_growing(1000);

	hosts_file_load(&file, SLICE("10.9.9.9 a.test"));
	hosts_file_load(&file, slice_of(rows[_i].text));
	struct answer answer = find(&file);
	for (size_t i = 0; i < answer.count; i++) {
		address_format(&out, &answer.addresses[i]);
		buffer_add_byte(&out, ' ');
	}
	assert_slice(buffer_slice(&out), rows[_i].addresses);
}

START_TEST(an_answer_is_capped_and_starts_with_the_first_line)
{
	SCOPED(hosts_file_release) struct hosts_file file = {0};
	SCOPED(buffer_release) struct buffer text = buffer_growing(1000);

	for (size_t count = 1; count <= ANSWER_MAX + 1; count++) {
		buffer_format(&text, "10.0.0.%zu a.test\n", count);
		hosts_file_load(&file, buffer_slice(&text));
		struct answer answer = find(&file);
		ck_assert_uint_eq(answer.count, size_min(count, ANSWER_MAX));
		ck_assert_uint_eq(answer.addresses[0].bytes[3], 1);
	}
}

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, lines_give_names_their_addresses, rows);
	tcase_add_test(tests, an_answer_is_capped_and_starts_with_the_first_line);
}
