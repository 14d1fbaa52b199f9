#include "daemon/io/rights.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union rights {
	struct cmsghdr header;
	char room[CMSG_SPACE(sizeof(int) * RIGHTS_MAX)];
};

ssize_t rights_send(int socket, struct iovec *parts, size_t part_count, const int *fds,
                    size_t fd_count)
{
	struct msghdr message = {.msg_iov = parts, .msg_iovlen = part_count};
	size_t size = fd_count * sizeof(int);
	union rights rights = {0};

	if (size) {
		rights.header.cmsg_level = SOL_SOCKET;
		rights.header.cmsg_type = SCM_RIGHTS;
		rights.header.cmsg_len = CMSG_LEN(size);
		memcpy(rights.room + CMSG_LEN(0), fds, size);
		message.msg_control = rights.room;
		message.msg_controllen = CMSG_SPACE(size);
	}
	return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL));
}

ssize_t rights_receive(int socket, struct iovec *parts, size_t part_count, int *fds,
                       size_t *fd_count, size_t fd_max)
{
	union rights rights = {0};
	struct msghdr message = {
		.msg_iov = parts,
		.msg_iovlen = part_count,
		.msg_control = rights.room,
		/* The kernel closes the descriptors that do not fit in this length. */
		.msg_controllen = CMSG_LEN(sizeof(int) * size_min(fd_max - *fd_count, RIGHTS_MAX)),
	};
	ssize_t count = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));

	if (count < 0)
		return -1;
	if (message.msg_controllen && rights.header.cmsg_type == SCM_RIGHTS) {
		size_t size = rights.header.cmsg_len - CMSG_LEN(0);
		memcpy(fds + *fd_count, rights.room + CMSG_LEN(0), size);
		*fd_count += size / sizeof(int);
	}
	if (message.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) {
		errno = EMSGSIZE;
		return -1;
	}
	return count;
}
