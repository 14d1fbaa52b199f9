#include "broker/sources/job.h"

#include "tests/unit/unit.h"

static void encode(struct buffer *out, const struct reported_field *field)
{
	SCOPED(buffer_release) struct buffer fields = buffer_growing(REPORT_MAX);

	report_add_field(&fields, field);
	report_encode(out, &(struct job_report){.expires = 1234,
	                                        .lease = SLICE("lease"),
	                                        .fields = buffer_slice(&fields)});
}

START_TEST(a_report_is_taken_whole_or_not_at_all)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(REPORT_MAX);
	struct reported_field field = {.pointer = SLICE("/a"), .value = SLICE("value")};
	struct job_report report;

	encode(&out, &field);
	for (size_t i = 0; i < buffer_length(&out); i++)
		ck_assert(!report_decode(slice_head(buffer_slice(&out), i), &report));
	ck_assert(report_decode(buffer_slice(&out), &report));
	ck_assert_int_eq(report.expires, 1234);
	assert_slice(report.lease, "lease");

	struct reader fields = reader_of(report.fields);
	field = (struct reported_field){0};
	ck_assert(report_next_field(&fields, &field));
	assert_slice(field.pointer, "/a");
	assert_slice(field.value, "value");
	ck_assert(!report_next_field(&fields, &field));
}
END_TEST

static const struct reported_field unsound[] = {
	{.value = SLICE_INIT("")},
	{.value = SLICE_INIT("a\r\nb")},
	{.value = SLICE_INIT("a\n")},
	{.value = SLICE_INIT("a\0")},
	{.value = SLICE_INIT("a"), .fault = SLICE_INIT("and a fault")},
};

START_TEST(a_value_that_cannot_be_written_spoils_the_report)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(REPORT_MAX);
	struct job_report report;

	encode(&out, &unsound[_i]);
	ck_assert(!report_decode(buffer_slice(&out), &report));
}
END_TEST

void unit_suite(TCase *tests)
{
	tcase_add_test(tests, a_report_is_taken_whole_or_not_at_all);
	unit_add_rows(tests, a_value_that_cannot_be_written_spoils_the_report, unsound);
}
