#include "daemon/sandbox/netns/netlink.h"

#include "base/os/file.h"

#include <errno.h>
#include <stdalign.h>
#include <sys/socket.h>

enum {
	DUMP_PART_MAX = 32 * 1024
};

bool netlink_exchange(int bus, struct slice messages, mnl_cb_t each, void *context)
{
	/* The kernel answers before send() returns, so there is never anything to wait for. */
	SCOPED(fd_close) int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, bus);
	alignas(struct nlmsghdr) char answers[DUMP_PART_MAX];
	int result = MNL_CB_OK;

	if (fd < 0 || send(fd, messages.data, messages.length, 0) < 0)
		return false;
	while (result == MNL_CB_OK) {
		ssize_t count = recv(fd, answers, sizeof answers, 0);
		if (count < 0)
			return false;
		result = mnl_cb_run(answers, (size_t)count, 0, 0, each, context);
	}
	return result == MNL_CB_STOP;
}
