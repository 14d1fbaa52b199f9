#include "daemon/io/time_share.h"

#include "base/os/clock.h"
#include "tests/unit/unit.h"

enum {
	LOUD = 40,
	WORK_MICROSECONDS = 1000
};

static struct job {
	struct task task;
	int place; /* in the order of running, from 1 */
} jobs[LOUD + 1];
static int done;

static void work(struct task *task)
{
	for (int64_t end = clock_steady_microseconds() + WORK_MICROSECONDS;
	     clock_steady_microseconds() < end;)
		continue;
	CONTAINER_OF(task, struct job, task)->place = ++done;
	if (done == LOUD)
		loop_stop();
}

START_TEST(a_quiet_time_share_overtakes_a_loud_one_which_keeps_its_order)
{
	struct time_share loud, quiet;

	time_share_init(&loud);
	time_share_init(&quiet);
	loop_open();
	for (int i = 0; i <= LOUD; i++) {
		jobs[i].task = (struct task){.run = work, .gate = i < LOUD ? &loud.gate : &quiet.gate};
		task_schedule(&jobs[i].task);
	}
	task_cancel(&jobs[LOUD - 1].task);
	loop_run();
	time_share_release(&loud);
	time_share_release(&quiet);
	loop_close();

	ck_assert_int_gt(jobs[LOUD].place, 0);
	ck_assert_int_le(jobs[LOUD].place, 6);
	for (int i = 1; i < LOUD - 1; i++)
		ck_assert_int_gt(jobs[i].place, jobs[i - 1].place);
	ck_assert_int_eq(jobs[LOUD - 1].place, 0);
}

static uint64_t turns[2];

static void overspend(struct task *task)
{
	turns[done] = loop_turn();
	if (++done == 2) {
		loop_stop();
		return;
	}
	for (int64_t end = clock_steady_microseconds() + 20 * (int64_t)WORK_MICROSECONDS;
	     clock_steady_microseconds() < end;)
		continue;
	ck_assert(time_share_must_yield());
	task_schedule(task);
}

START_TEST(a_time_share_that_overspends_waits_for_later_turns)
{
	struct time_share share;
	struct task task = {.run = overspend, .gate = &share.gate};

	done = 0;
	time_share_init(&share);
	loop_open();
	task_schedule(&task);
	loop_run();
	time_share_release(&share);
	loop_close();
	ck_assert_uint_ge(turns[1] - turns[0], 4);
}

void unit_suite(TCase *tests)
{
	tcase_add_test(tests, a_time_share_that_overspends_waits_for_later_turns);
	tcase_add_test(tests, a_quiet_time_share_overtakes_a_loud_one_which_keeps_its_order);
}
