#include "daemon/wire/http/traceparent.h"

#include "tests/unit/unit.h"

#define TRACE "4bf92f3577b34da6a3ce929d0e0e4736"
#define SPAN "00f067aa0ba902b7"

static const struct {
	const char *value;
	bool valid;
} rows[] = {
	{"00-" TRACE "-" SPAN "-01", true},
	{"00-" TRACE "-" SPAN "-00", true},
	{"01-" TRACE "-" SPAN "-01-more", true},
	{"00-" TRACE "-" SPAN "-01-more", false},
	{"00-" TRACE "-" SPAN "-01-", false},
	{"00-" TRACE "-" SPAN, false},
	{"ff-" TRACE "-" SPAN "-01", false},
	{"00-" TRACE "-00F067AA0BA902B7-01", false},
	{"00-" TRACE "-0000000000000000-01", false},
	{"00-00000000000000000000000000000000-" SPAN "-01", false},
	{"00-" TRACE "0-" SPAN "-01", false},
	{"", false},
};

START_TEST(only_one_valid_field_gives_ids)
{
	struct field twice[] = {{SLICE("Traceparent"), slice_of(rows[_i].value)},
	                        {SLICE("traceparent"), slice_of(rows[_i].value)}};
	struct slice trace = {0}, span = {0};

	traceparent_find(&(struct fields){twice, 2}, &trace, &span);
	assert_slice(trace, "");
	traceparent_find(&(struct fields){twice, 1}, &trace, &span);
	assert_slice(trace, rows[_i].valid ? TRACE : "");
	assert_slice(span, rows[_i].valid ? SPAN : "");
}
END_TEST

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, only_one_valid_field_gives_ids, rows);
}
