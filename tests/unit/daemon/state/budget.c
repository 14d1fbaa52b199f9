#include "daemon/state/budget.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "tests/unit/unit.h"

#include <unistd.h>

#define START (1000 * SECOND)

static struct budget *budget;

static void map_budget(void)
{
	struct error error;
	SCOPED(fd_close) int fd = budgets_create(&error);

	budget = budgets_map(fd);
}

START_TEST(a_rate_starts_anew_each_second)
{
	static const struct {
		int64_t now;
		bool admitted;
	} steps[] = {{1000, true}, {1500, true},  {1999, false}, {2000, true},
	             {1999, true}, {2001, false}, {1999, false}};

	for (size_t i = 0; i < COUNT_OF(steps); i++)
		ck_assert_msg(rate_admit(budget_rate(budget, RATE_REFUSALS), steps[i].now, 2) ==
		                  steps[i].admitted,
		              "%zu", i);
}

START_TEST(connections_count_across_workers_and_resets)
{
	ck_assert(budget_open_connection(budget, 0, 2));
	ck_assert(budget_open_connection(budget, POLICY_WORKERS_MAX - 1, 2));
	ck_assert(!budget_open_connection(budget, 1, 2));
	budget_reset(budget, 0);
	ck_assert_uint_eq(budget_connections(budget), 2);
	budget_close_connection(budget, 0);
	ck_assert(budget_open_connection(budget, 1, 2));
}

static struct slice name_of(const unsigned *number)
{
	return slice_make(number, sizeof *number);
}

START_TEST(only_256_names_stay_known)
{
	for (unsigned number = 0; number < 257; number++) {
		ck_assert(!budget_knows_name(budget, name_of(&number)));
		budget_learn_name(budget, name_of(&number));
		budget_learn_name(budget, name_of(&number));
	}
	ck_assert(!budget_knows_name(budget, name_of(&(unsigned){0})));
	ck_assert(budget_knows_name(budget, name_of(&(unsigned){1})));
	budget_reset(budget, 0);
	ck_assert(!budget_knows_name(budget, name_of(&(unsigned){1})));
}

START_TEST(mappings_share_their_use_and_describe_it)
{
	const struct limits limits = {7, {[LIMIT_SENT] = {100, MINUTE}}};
	SCOPED(buffer_release) struct buffer out = buffer_growing(1024);
	struct error error;
	SCOPED(fd_close) int fd = budgets_create(&error);
	struct budget *one = budgets_map(fd), *other = budgets_map(fd);

	ck_assert_int_eq(ftruncate(fd, 0), -1);
	struct charge charge =
		budget_charge(budgets_at(one, BUDGET_SLOTS - 1), LIMIT_SENT, &limits.on[LIMIT_SENT], 42, 0);
	ck_assert_ptr_null(charges_take(&charge, 1, START));
	budget_describe(&out, budgets_at(other, BUDGET_SLOTS - 1), &limits, START + SECOND);
	ck_assert_str_eq(buffer_text(&out),
	                 "\"limits\":{\"connections\":{\"used\":0,\"limit\":7},\"sent\":{\"used\":42,"
	                 "\"limit\":100,\"period_ms\":60000,\"resets_in_ms\":59000}}");
	budgets_unmap(one);
	budgets_unmap(other);
}

void unit_suite(TCase *tests)
{
	tcase_add_checked_fixture(tests, map_budget, NULL);
	tcase_add_test(tests, a_rate_starts_anew_each_second);
	tcase_add_test(tests, connections_count_across_workers_and_resets);
	tcase_add_test(tests, only_256_names_stay_known);
	tcase_add_test(tests, mappings_share_their_use_and_describe_it);
}
