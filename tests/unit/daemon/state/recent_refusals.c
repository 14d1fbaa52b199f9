#include "daemon/state/recent_refusals.h"
#include "tests/unit/unit.h"

static struct recent recent;

static bool shows(const char *text)
{
	SCOPED(buffer_release) struct buffer out = buffer_growing(SIZE_MAX / 2);

	recent_describe(&out, &recent);
	return strstr(buffer_text(&out), text);
}

START_TEST(keeps_the_last_ten_until_it_is_cleared)
{
	recent_add(&recent, REASON_DENIED, SLICE("GET first.test/"), SLICE("first.test"));
	for (int i = 1; i < RECENT_COUNT; i++)
		recent_add(&recent, REASON_NOT_ALLOWED, SLICE(""), SLICE("later.test"));
	ck_assert(shows("\"reason\":\"denied\",\"rule\":\"GET first.test/\"}]"));
	recent_add(&recent, REASON_NOT_ALLOWED, SLICE(""), SLICE("later.test"));
	ck_assert(!shows("first.test") && shows("\"host\":\"later.test\""));
	recent_clear(&recent);
	ck_assert(shows("\"refusals\":[]"));
}

START_TEST(leaves_out_a_slot_that_is_being_written)
{
	recent_add(&recent, REASON_DENIED, SLICE(""), SLICE("torn.test"));
	recent_add(&recent, REASON_DENIED, SLICE(""), SLICE("whole.test"));
	recent.slots[0].words[0]++;
	ck_assert(!shows("torn.test") && shows("whole.test"));
}

void unit_suite(TCase *tests)
{
	tcase_add_test(tests, keeps_the_last_ten_until_it_is_cleared);
	tcase_add_test(tests, leaves_out_a_slot_that_is_being_written);
}
