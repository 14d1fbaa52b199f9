#include "daemon/sandbox/limits/watchdog.h"

#include "base/os/clock.h"
#include "base/os/file.h"
#include "daemon/io/channel.h"
#include "daemon/ipc/messages.h"
#include "daemon/sandbox/limits/cleanup.h"
#include "daemon/sandbox/limits/usage.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum watchdog_message {
	TO_WATCHDOG_WATCH = 1, /* the timeout in eight bytes; the pidfd, and perhaps the alarm */
	FROM_WATCHDOG_DONE,    /* the exceeded resource in one byte */
};

/* Returns when a limit is exceeded, the sandbox has ended, or `run` has closed the channel. */
static enum resource await_end(const struct cgroup *cgroup, int init, int alarm, int64_t timeout)
{
	struct pollfd watched[] = {
		{.fd = CHILD_CHANNEL_FD, .events = POLLIN},
		{.fd = init, .events = POLLIN},
		{.fd = alarm, .events = usage_alarm_event(cgroup)},
	};
	int64_t deadline = timeout ? clock_steady() + timeout : INT64_MAX;

	for (int64_t left; (left = deadline - clock_steady()) > 0;) {
		poll(watched, COUNT_OF(watched), (int)(left < HOUR ? left : HOUR));
		if (alarm >= 0 && usage_exceeded_memory(cgroup, alarm))
			return RESOURCE_MEMORY;
		if (watched[0].revents || watched[1].revents)
			return RESOURCE_COUNT;
	}
	return RESOURCE_TIME;
}

static enum resource guard(const struct cgroup *cgroup)
{
	char storage[CHANNEL_BODY_MAX];
	struct packet packet;

	/* Without orders, the sandbox did not start, perhaps for lack of memory. */
	if (!packet_receive(CHILD_CHANNEL_FD, &storage, &packet))
		return usage_exceeded_memory(cgroup, -1) ? RESOURCE_MEMORY : RESOURCE_COUNT;

	struct reader body = reader_of(packet.body);
	int init = packet.fds[0], alarm = packet.fd_count > 1 ? packet.fds[1] : -1;
	enum resource exceeded = await_end(cgroup, init, alarm, (int64_t)reader_number(&body, 8));

	/* The kernel kills every other process of the sandbox, and only then lets init end. */
	syscall(SYS_pidfd_send_signal, init, SIGKILL, NULL, 0);
	poll(&(struct pollfd){.fd = init, .events = POLLIN}, 1, -1);
	/* `run` reads the cgroup's figures before it closes the channel. */
	poll(&(struct pollfd){.fd = CHILD_CHANNEL_FD, .events = POLLIN}, 1, -1);
	return exceeded;
}

/* It keeps no terminal and no pipe of the caller's, and no signal that can be blocked ends it. */
static _Noreturn void become_watchdog(const struct cgroup *cgroup, int channel)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	if (setsid() < 0 || dup2(channel, CHILD_CHANNEL_FD) < 0)
		_exit(EXIT_FAILURE);
	close_range(0, CHILD_CHANNEL_FD - 1, 0);
	closefrom(CHILD_CHANNEL_FD + 1);
	prctl(PR_SET_NAME, "keymoat-limits");
	cleanup_abandoned(cgroup);

	uint8_t exceeded = (uint8_t)guard(cgroup);
	cleanup_remove(cgroup);
	(void)!packet_send(CHILD_CHANNEL_FD, &(struct packet){.type = FROM_WATCHDOG_DONE,
	                                                      .body = slice_make(&exceeded, 1)});
	_exit(EXIT_SUCCESS);
}

bool watchdog_start(struct watchdog *watchdog, const struct cgroup *cgroup, struct error *error)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return error_set_errno(error, "cannot make a channel to the watchdog");
	SCOPED(fd_close) int ours = pair[0];
	SCOPED(fd_close) int theirs = pair[1];

	pid_t pid = fork();
	if (pid == 0)
		become_watchdog(cgroup, theirs);
	if (pid < 0)
		return error_set_errno(error, "cannot start the watchdog");
	*watchdog = (struct watchdog){pid, fd_steal(&ours)};
	return true;
}

/* With O_ASYNC, the kernel sends the owner this signal as soon as the other end closes. */
static bool kill_on_close(int channel, pid_t pid)
{
	return fcntl(channel, F_SETOWN, pid) == 0 && fcntl(channel, F_SETSIG, SIGKILL) == 0 &&
	       fcntl(channel, F_SETFL, O_ASYNC) == 0;
}

bool watchdog_watch(const struct watchdog *watchdog, const struct watchdog_orders *orders,
                    struct error *error)
{
	char storage[8];
	struct buffer body = buffer_fixed(storage, sizeof storage);

	buffer_add_number(&body, orders->timeout, sizeof storage);
	const struct packet packet = {TO_WATCHDOG_WATCH,
	                              buffer_slice(&body),
	                              {orders->init, orders->alarm},
	                              orders->alarm < 0 ? 1 : 2};
	return (kill_on_close(watchdog->channel, orders->bubblewrap) &&
	        packet_send(watchdog->channel, &packet)) ||
	       error_set_errno(error, "cannot hand the sandbox to the watchdog");
}

bool watchdog_stop(struct watchdog *watchdog, enum resource *exceeded)
{
	char storage[CHANNEL_BODY_MAX];
	struct packet packet;

	shutdown(watchdog->channel, SHUT_WR);
	bool is_done = packet_receive(watchdog->channel, &storage, &packet) && packet.body.length == 1;
	*exceeded = is_done ? (enum resource)packet.body.data[0] : RESOURCE_COUNT;
	fd_close(&watchdog->channel);
	TEMP_FAILURE_RETRY(waitpid(watchdog->pid, NULL, 0));
	watchdog->pid = 0;
	return is_done;
}
