#include "daemon/io/channel.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
	SHORT = 1,
	WITH_FD,
	LONG,
	REJECTED,
	UNKNOWN
};

static int handled;
static bool ended_broken;

static bool take(struct channel *channel, struct reader *body, int *fds)
{
	(void)channel, (void)body, (void)fds;
	handled++;
	return true;
}

static bool reject(struct channel *channel, struct reader *body, int *fds)
{
	return !take(channel, body, fds);
}

static void ended(struct channel *channel, bool broken)
{
	ck_assert_int_eq(channel->fd, -1);
	ended_broken = broken;
	loop_stop();
}

static const struct channel_route routes[] = {
	{SHORT, 4, 0, take},
	{WITH_FD, 0, 1, take},
	{LONG, CHANNEL_BODY_MAX, 0, take},
	{REJECTED, 0, 0, reject},
};
static const struct channel_owner owner = {routes, COUNT_OF(routes), ended};

/* A valid packet follows each of these, and counts in `handled` if the channel stays open. */
static const struct {
	size_t length, fd_count;
	int handled;
	uint8_t type;
} rows[] = {
	{3, 0, 2, SHORT},
	{4, 0, 2, SHORT},
	{5, 0, 0, SHORT},
	{0, 1, 0, SHORT},
	{0, 0, 0, WITH_FD},
	{0, 1, 2, WITH_FD},
	{0, CHANNEL_FDS_MAX, 0, WITH_FD},
	{CHANNEL_BODY_MAX, 0, 2, LONG},
	{CHANNEL_BODY_MAX + 1, 0, 0, LONG},
	{0, 0, 1, REJECTED},
	{0, 1, 0, UNKNOWN},
};

START_TEST(only_what_the_table_lists_is_handled)
{
	static const char body[CHANNEL_BODY_MAX + 1];
	struct channel channel;
	int pair[2], probe[2];
	char byte;

	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair), 0);
	ck_assert_int_eq(pipe2(probe, O_NONBLOCK), 0);
	struct packet packet = {rows[_i].type,
	                        slice_make(body, rows[_i].length),
	                        {probe[1], probe[1], probe[1], probe[1]},
	                        rows[_i].fd_count};
	ck_assert(packet_send(pair[1], &packet));
	ck_assert(packet_send(pair[1], &(struct packet){.type = SHORT}));
	close(pair[1]);
	close(probe[1]);

	loop_open();
	channel_open(&channel, pair[0], &owner);
	loop_run();
	loop_close();
	ck_assert_int_eq(handled, rows[_i].handled);
	ck_assert(ended_broken == (rows[_i].handled < 2));
	ck_assert_msg(read(probe[0], &byte, 1) == 0, "a descriptor that was sent is still open");
}

static bool take_in_order(struct channel *channel, struct reader *body, int *fds)
{
	(void)channel, (void)fds;
	ck_assert_uint_eq(reader_number(body, 1), (uint8_t)handled);
	if (++handled == 1000)
		loop_stop();
	return true;
}

START_TEST(what_does_not_fit_waits_in_order)
{
	static const struct channel_route route = {LONG, CHANNEL_BODY_MAX, 0, take_in_order};
	static const struct channel_owner counter = {&route, 1, ended};
	struct channel sender, receiver;
	uint8_t body[8192] = {0};
	int pair[2];

	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair), 0);
	loop_open();
	channel_open(&sender, pair[0], &counter);
	channel_open(&receiver, pair[1], &counter);
	for (int i = 0; i < 1000; i++, body[0]++)
		channel_send(&sender, &(struct packet){LONG, .body = slice_make(body, sizeof body)});
	ck_assert_uint_gt(sender.queue.count, 0);
	loop_run();
	ck_assert_int_eq(handled, 1000);
	channel_close(&sender);
	channel_close(&receiver);
	loop_close();
}

void unit_suite(TCase *tests)
{
	unit_add_rows(tests, only_what_the_table_lists_is_handled, rows);
	tcase_add_test(tests, what_does_not_fit_waits_in_order);
}
