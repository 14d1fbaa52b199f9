#include "policy/sandboxes/resource.h"

#include "tests/unit/unit.h"

#define REFUSED UINT64_MAX

static const struct {
	const char *name, *text;
	uint64_t amount;
} amounts[] = {
	{"memory", "8MiB", 8 << 20}, {"memory", "8388607", REFUSED}, {"memory", "4G", REFUSED},
	{"memory", "none", 0},       {"memory", "0", REFUSED},       {"processes", "3", 3},
	{"processes", "2", REFUSED}, {"processes", "4M", 4000000},   {"processes", "4000001", REFUSED},
	{"cpus", "2", 2000},         {"cpus", "0.5", 500},           {"cpus", "1.025", 1025},
	{"cpus", "0.01", 10},        {"cpus", "0.009", REFUSED},     {"cpus", "1.0001", REFUSED},
	{"cpus", "1.", REFUSED},     {"cpus", ".5", REFUSED},        {"cpus", "-1", REFUSED},
	{"cpus", "10000", 10000000}, {"cpus", "10000.001", REFUSED}, {"time", "2h", 7200000},
	{"time", "0s", REFUSED},     {"time", "30", REFUSED},        {"tmp", "64KiB", 65536},
	{"tmp", "65535", REFUSED},   {"tmp", "", REFUSED},
};

START_TEST(an_amount_is_read_or_refused)
{
	struct error error;
	uint64_t amount;

	if (!resource_parse(resource_find(slice_of(amounts[_i].name)), "--flag",
	                    slice_of(amounts[_i].text), &amount, &error)) {
		ck_assert_ptr_nonnull(strstr(error.text, "--flag takes "));
		amount = REFUSED;
	}
	ck_assert_uint_eq(amount, amounts[_i].amount);
}
END_TEST

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, an_amount_is_read_or_refused, amounts);
}
