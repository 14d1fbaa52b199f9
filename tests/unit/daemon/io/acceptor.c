#include "daemon/io/acceptor.h"

#include "daemon/io/socket.h"
#include "tests/unit/scratch.h"

enum {
	SHORT_BURST = 4,
	LONG_BURST = 64,
	QUIET_MILLISECONDS = 100,
};

static struct acceptor acceptor;
static struct timer quiet;
static bool is_ahead;
static int bursts_left, burst_size, waiting;
static int asks, taken_after_a_pause;

/* The acceptor calls this before a pause and again after it. */
static bool gives_way(struct acceptor *asker)
{
	(void)asker;
	asks++;
	return is_ahead;
}

static void accepted(struct acceptor *taker, int fd, const struct address *peer)
{
	(void)taker, (void)peer;
	close(fd);
	taken_after_a_pause += asks > 1;
	asks = 0;
	if (--waiting > 0)
		return;
	if (--bursts_left > 0)
		timer_set(&quiet, QUIET_MILLISECONDS);
	else
		loop_stop();
}

static void send_burst(struct timer *timer)
{
	(void)timer;
	for (waiting = 0; waiting < burst_size; waiting++) {
		int fd = socket_connect_unix("socket");

		ck_assert_int_ge(fd, 0);
		close(fd);
	}
}

/* Returns once every connection is taken. */
static void take_bursts(int count, int size)
{
	struct error error;
	int fd = socket_listen_unix("socket", 0600, &error);

	ck_assert_msg(fd >= 0, "%s", error.text);
	bursts_left = count;
	burst_size = size;
	loop_open();
	acceptor_open(&acceptor, fd, accepted);
	acceptor.gives_way = gives_way;
	timer_init(&quiet, send_burst);
	timer_set(&quiet, 1);
	loop_run();
	timer_release(&quiet);
	acceptor_close(&acceptor);
	loop_close();
}

START_TEST(one_that_is_not_ahead_never_pauses)
{
	take_bursts(1, LONG_BURST);
	ck_assert_int_eq(taken_after_a_pause, 0);
}

START_TEST(one_that_is_ahead_stops_pausing_when_nobody_else_accepts)
{
	is_ahead = true;
	take_bursts(1, LONG_BURST);
	ck_assert_int_ge(taken_after_a_pause, SHORT_BURST);
	ck_assert_int_lt(taken_after_a_pause, LONG_BURST);
}

START_TEST(it_gives_way_in_a_later_burst_as_in_the_first)
{
	is_ahead = true;
	take_bursts(3, SHORT_BURST);
	ck_assert_int_eq(taken_after_a_pause, SHORT_BURST + SHORT_BURST + SHORT_BURST);
}

void unit_suite(TCase *tests)
{
	scratch_use(tests);
	tcase_add_test(tests, one_that_is_not_ahead_never_pauses);
	tcase_add_test(tests, one_that_is_ahead_stops_pausing_when_nobody_else_accepts);
	tcase_add_test(tests, it_gives_way_in_a_later_burst_as_in_the_first);
}
