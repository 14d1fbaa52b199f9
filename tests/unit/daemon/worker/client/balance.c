#include "daemon/worker/client/balance.h"

#include "daemon/keeper/metrics/metrics.h"
#include "policy/policy.h"
#include "tests/unit/unit.h"

static struct counters all_counters[POLICY_WORKERS_MAX];
static const struct balance busy = {all_counters, 0}, other = {all_counters, 1};

static void announce_both(size_t busy_clients, size_t other_clients)
{
	balance_announce(&busy, true, busy_clients);
	balance_announce(&other, true, other_clients);
}

static const struct {
	size_t own, others;
	bool is_ahead;
} loads[] = {{0, 0, false}, {1, 0, true}, {0, 1, false}, {105, 100, false}, {120, 100, true}};

START_TEST(a_worker_is_ahead_when_another_has_clearly_fewer_clients)
{
	announce_both(loads[_i].own, loads[_i].others);
	ck_assert_int_eq(balance_is_ahead(&busy), loads[_i].is_ahead);
}

START_TEST(no_way_is_given_to_a_worker_that_retires)
{
	announce_both(10, 0);
	balance_announce(&other, false, 0);
	ck_assert(!balance_is_ahead(&busy));
}

START_TEST(no_way_is_given_to_a_worker_that_has_ended)
{
	struct metrics metrics = {.sources.all_counters = all_counters};

	announce_both(10, 0);
	metrics_forget_worker(&metrics, other.worker);
	ck_assert(!balance_is_ahead(&busy));
}

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, a_worker_is_ahead_when_another_has_clearly_fewer_clients, loads);
	tcase_add_test(tests, no_way_is_given_to_a_worker_that_retires);
	tcase_add_test(tests, no_way_is_given_to_a_worker_that_has_ended);
}
