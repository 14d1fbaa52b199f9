/* The supervision of workers. Each worker here is a forked child that only confirms changes. */
#include "daemon/keeper/workers/workers.h"

#include "base/os/file.h"
#include "tests/unit/unit.h"

#include <event2/event.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static struct workers workers;
static struct watch child_signal;
static unsigned starts, ends, failures, starts_to_refuse;
static int last_status;
static bool is_confirmed;

static _Noreturn void run_worker(int fd)
{
	static char storage[CHANNEL_BODY_MAX];

	for (struct packet packet; packet_receive(fd, &storage, &packet);) {
		if (packet.type != TO_WORKER_SYNC)
			_exit(0);
		packet.type = FROM_WORKER_SYNCED;
		if (!packet_send(fd, &packet))
			break;
	}
	_exit(1);
}

static bool start(void *context, struct worker_process *process, struct error *error)
{
	static const struct channel_route route = {FROM_WORKER_SYNCED, 8, 0, workers_on_synced};
	static const struct channel_owner owner = {&route, 1, workers_on_channel_ended};
	int pair[2];

	(void)context;
	if (++starts <= starts_to_refuse)
		return error_set(error, "the test refuses");
	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair), 0);
	process->pid = fork();
	if (process->pid == 0) {
		dup2(pair[1], CHILD_CHANNEL_FD);
		closefrom(CHILD_CHANNEL_FD + 1);
		run_worker(CHILD_CHANNEL_FD);
	}
	ck_assert_int_gt(process->pid, 0);
	fd_close(&pair[1]);
	channel_open(&process->channel, pair[0], &owner);
	return true;
}

static void on_ended(void *context, struct worker_process *process)
{
	(void)context;
	ends++;
	last_status = process->wait_status;
}

static void on_failed(struct workers *unused)
{
	(void)unused;
	failures++;
}

static void on_child_signal(struct task *task)
{
	(void)task;
	workers_reap(&workers);
}

static void on_confirmed(struct sync_waiter *waiter)
{
	(void)waiter;
	is_confirmed = true;
}

static void make_change(void)
{
	static struct sync_waiter waiter = {.done = on_confirmed};

	is_confirmed = false;
	workers_sync(&workers);
	workers_await(&workers, &waiter);
}

/* Each test is a list of steps. A step is polled until it returns true, and then the next one is.
 */
typedef bool test_step(void);
static test_step *const *next_step;

static void poll_step(struct timer *timer)
{
	if ((*next_step)() && !*++next_step)
		workers_stop(&workers, false);
	else
		timer_set(timer, 1);
}

static void run_steps(size_t count, test_step *const *steps)
{
	static struct task reap = {.run = on_child_signal};
	struct timer poll;

	loop_open();
	watch_start(&child_signal, SIGCHLD, EV_SIGNAL, &reap);
	workers = (struct workers){.start = start, .ended = on_ended, .failed = on_failed};
	workers_init(&workers);
	workers_set_count(&workers, count);
	make_change();
	next_step = steps;
	timer_init(&poll, poll_step);
	timer_set(&poll, 1);
	loop_run();
	timer_release(&poll);
	workers_release(&workers);
	watch_stop(&child_signal);
	loop_close();
}

static bool is_serving(void)
{
	return workers.processes[0] && workers.processes[0]->synced == workers.serial && is_confirmed;
}

static bool has_one_ended(void)
{
	return ends == 1;
}

static bool kill_first(void)
{
	return kill(workers.processes[0]->pid, SIGKILL) == 0;
}

START_TEST(a_dead_worker_is_replaced_and_the_other_is_left_alone)
{
	run_steps(2, (test_step *[]){is_serving, kill_first, has_one_ended, is_serving, NULL});
	ck_assert_uint_eq(starts, 3);
	ck_assert_uint_eq(ends, 3);
	ck_assert_uint_eq(workers.deaths, 1);
	ck_assert_uint_eq(failures, 1);
}

static bool freeze_first_and_make_change(void)
{
	struct worker_process *process = workers.processes[0];

	ck_assert(!timer_is_set(&process->deadline));
	ck_assert_int_eq(kill(process->pid, SIGSTOP), 0);
	ck_assert_int_eq(waitpid(process->pid, NULL, WUNTRACED), process->pid);
	make_change();
	return true;
}

static bool has_second_confirmed(void)
{
	return workers.processes[1]->synced == workers.serial;
}

static bool bring_deadline_forward(void)
{
	ck_assert(!is_confirmed);
	ck_assert(timer_is_set(&workers.processes[0]->deadline));
	timer_set(&workers.processes[0]->deadline, 1);
	return true;
}

static bool was_one_killed(void)
{
	ck_assert(!ends || (WIFSIGNALED(last_status) && WTERMSIG(last_status) == SIGKILL));
	return ends;
}

START_TEST(a_change_waits_for_a_silent_worker_until_that_worker_is_killed)
{
	run_steps(2, (test_step *[]){is_serving, freeze_first_and_make_change, has_second_confirmed,
	                             bring_deadline_forward, was_one_killed, is_serving, NULL});
	ck_assert_uint_eq(starts, 3);
	ck_assert_uint_eq(workers.deaths, 1);
}

static bool lower_count(void)
{
	workers_set_count(&workers, 1);
	return true;
}

START_TEST(a_retired_worker_is_not_a_death_and_is_not_replaced)
{
	run_steps(2, (test_step *[]){is_serving, lower_count, has_one_ended, is_serving, NULL});
	ck_assert_uint_eq(starts, 2);
	ck_assert_uint_eq(workers.deaths, 0);
	ck_assert_uint_eq(failures, 0);
}

START_TEST(a_failed_start_is_reported_and_tried_again)
{
	starts_to_refuse = 1;
	run_steps(1, (test_step *[]){is_serving, NULL});
	ck_assert_uint_eq(starts, 2);
	ck_assert_uint_eq(ends, 1);
	ck_assert_uint_eq(failures, 1);
}

void unit_suite(TCase *tests)
{
	tcase_add_test(tests, a_dead_worker_is_replaced_and_the_other_is_left_alone);
	tcase_add_test(tests, a_change_waits_for_a_silent_worker_until_that_worker_is_killed);
	tcase_add_test(tests, a_retired_worker_is_not_a_death_and_is_not_replaced);
	tcase_add_test(tests, a_failed_start_is_reported_and_tried_again);
}
