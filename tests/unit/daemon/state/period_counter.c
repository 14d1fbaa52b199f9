#include "daemon/state/period_counter.h"
#include "base/os/clock.h"
#include "tests/unit/unit.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define START (1000 * SECOND)

static bool charge(struct period_counter *counter, struct rate_limit rate_limit, uint64_t amount,
                   int64_t now)
{
	return !charges_take(&(struct charge){counter, &rate_limit, amount, 0, 0}, 1, now);
}

/* Charges against ten in `period`. A wait of 0 means that the amount fits. */
static const struct {
	uint64_t amount;
	int64_t period, now, wait;
} stories[][5] = {
	{{9, HOUR, 0, 0}, {2, HOUR, 1, HOUR - 1}, {1, HOUR, 2, 0}, {1, HOUR, 3, HOUR - 3}},
	{{11, HOUR, 0, HOUR}, {UINT64_MAX, HOUR, 0, HOUR}, {10, HOUR, 5, 0}, {1, HOUR, 5, HOUR}},
	{{10, HOUR, 0, 0}, {1, HOUR, HOUR - 1, 1}, {10, HOUR, HOUR, 0}, {1, HOUR, HOUR, HOUR}},
	/* A worker whose clock is behind neither opens the old period nor shortens the new. */
	{{1, SECOND, 0, 0}, {10, SECOND, 1000, 0}, {1, SECOND, 990, SECOND}, {1, SECOND, 1999, 1}},
	/* After a reload to a shorter period, the wait that was promised holds. */
	{{10, HOUR, 0, 0},
     {1, MINUTE, SECOND, MINUTE},
     {1, MINUTE, MINUTE, SECOND},
     {1, MINUTE, MINUTE + SECOND, 0}},
};

START_TEST(a_period_begins_with_its_first_use)
{
	struct period_counter counter = {0};

	for (size_t i = 0; i < COUNT_OF(stories[_i]) && stories[_i][i].amount; i++) {
		int64_t period = stories[_i][i].period, now = START + stories[_i][i].now;
		bool fits = charge(&counter, (struct rate_limit){10, period}, stories[_i][i].amount, now);
		ck_assert_int_eq(fits ? 0 : period_counter_read(&counter, period, now).wait,
		                 stories[_i][i].wait);
	}
}

START_TEST(large_amounts_and_many_periods_fit)
{
	struct rate_limit rate_limit = {RATE_LIMIT_MAX, DAY};
	struct period_counter counter = {0};

	for (int64_t day = 0; day < 70000; day++)
		if (!charge(&counter, rate_limit, RATE_LIMIT_MAX, START + day * DAY) ||
		    charge(&counter, rate_limit, 1, START + day * DAY))
			ck_abort_msg("day %d", (int)day);
	period_counter_reset(&counter);
	charge_add(&(struct charge){&counter, .rate_limit = &rate_limit}, 1, START);
	charge_add(&(struct charge){&counter, .rate_limit = &rate_limit}, UINT64_MAX, START);
	ck_assert_uint_gt(period_counter_read(&counter, DAY, START).used, RATE_LIMIT_MAX);
}

START_TEST(room_is_needed_and_not_taken)
{
	const struct rate_limit ten = {10, HOUR};
	struct period_counter first = {0}, second = {0};
	struct charge bill[] = {{&first, &ten, 1, 0, 0}, {&second, &ten, 4, 6, 0}};

	ck_assert_ptr_null(charges_take(bill, 2, START));
	ck_assert_ptr_eq(charges_take(bill, 2, START), &bill[1]);
	ck_assert_uint_eq(period_counter_read(&first, HOUR, START).used, 1);
	ck_assert_uint_eq(period_counter_read(&second, HOUR, START).used, 4);
}

enum {
	RACERS = 4,
	SHARED_AMOUNT = 300000
};

struct race {
	struct period_counter own[RACERS], shared;
	_Atomic uint64_t admitted[RACERS];
};

static void run(struct race *race, size_t racer)
{
	const struct rate_limit rate_limit = {SHARED_AMOUNT, HOUR};
	struct charge bill[] = {{&race->own[racer], &rate_limit, 1, 0, 0},
	                        {&race->shared, &rate_limit, 1, 0, 0}};

	for (unsigned i = 0; i < SHARED_AMOUNT / 2; i++)
		race->admitted[racer] += !charges_take(bill, 2, START);
	_exit(0);
}

START_TEST(racing_processes_spend_exactly_the_rate_limit)
{
	struct race *race =
		mmap(NULL, sizeof *race, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	uint64_t admitted = 0;
	int status;

	for (size_t racer = 0; racer < RACERS; racer++)
		if (fork() == 0)
			run(race, racer);
	while (wait(&status) > 0)
		ck_assert_int_eq(status, 0);
	for (size_t racer = 0; racer < RACERS; racer++) {
		ck_assert_uint_eq(period_counter_read(&race->own[racer], HOUR, START).used,
		                  race->admitted[racer]);
		admitted += race->admitted[racer];
	}
	ck_assert_uint_eq(admitted, SHARED_AMOUNT);
	munmap(race, sizeof *race);
}

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, a_period_begins_with_its_first_use, stories);
	tcase_add_test(tests, large_amounts_and_many_periods_fit);
	tcase_add_test(tests, room_is_needed_and_not_taken);
	tcase_add_test(tests, racing_processes_spend_exactly_the_rate_limit);
}
