#include "base/text/number.h"
#include "base/os/clock.h"
#include "tests/unit/unit.h"

enum {
	INVALID = -1
};

struct row {
	const char *text;
	int64_t value;
};

static const struct row sizes[] = {
	{"0", 0},
	{"512", 512},
	{"512B", 512},
	{"4KiB", 4096},
	{"4 KiB", 4096},
	{"50MiB", INT64_C(50) << 20},
	{"20GiB", INT64_C(20) << 30},
	{"1TiB", INT64_C(1) << 40},
	{"1kB", 1000},
	{"1KB", 1000},
	{"2MB", 2000000},
	{"3GB", 3000000000},
	{"4TB", 4000000000000},
	{"9223372036854775807", INT64_MAX},
	{"9223372036854775808", INVALID},
	{"8388607TiB", INT64_C(8388607) << 40},
	{"8388608TiB", INVALID},
	{"", INVALID},
	{"KiB", INVALID},
	{"4K", INVALID},
	{"4kib", INVALID},
	{"4iB", INVALID},
	{"1.5MiB", INVALID},
	{"-1", INVALID},
	{"0x10", INVALID},
};

START_TEST(sizes_have_units_and_never_wrap)
{
	uint64_t bytes;
	bool valid = number_parse_size(slice_of(sizes[_i].text), &bytes);

	ck_assert_int_eq(valid ? (int64_t)bytes : INVALID, sizes[_i].value);
}

static const struct row periods[] = {
	{"s", SECOND},
	{"m", MINUTE},
	{"min", MINUTE},
	{"h", HOUR},
	{"d", DAY},
	{"day", DAY},
	{"250ms", 250},
	{"10min", 10 * MINUTE},
	{"3650d", 3650 * DAY},
	{"3651d", INVALID},
	{"", INVALID},
	{"0s", INVALID},
	{"5", INVALID},
	{"-1h", INVALID},
	{".5h", INVALID},
	{"week", INVALID},
	{"days", INVALID},
	{"99999999999999999999999999999999999999s", INVALID},
};

START_TEST(a_period_is_a_unit_or_a_duration)
{
	int64_t milliseconds;
	bool valid = number_parse_period(slice_of(periods[_i].text), &milliseconds);

	ck_assert_int_eq(valid ? milliseconds : INVALID, periods[_i].value);
}

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, sizes_have_units_and_never_wrap, sizes);
	unit_add_rows(tests, a_period_is_a_unit_or_a_duration, periods);
}
