/* Sends and receives bytes together with descriptors on a Unix socket. A failure sets errno. */
#pragma once

#include "base/macros.h"

#include <sys/types.h>
#include <sys/uio.h>

enum {
	RIGHTS_MAX = 8
};

/* As sendmsg(). The descriptors, at most RIGHTS_MAX, go with the first byte. */
MUST_USE ssize_t rights_send(int socket, struct iovec *parts, size_t part_count, const int *fds,
                             size_t fd_count);

/*
 * As recvmsg(). It appends the received descriptors to `fds` and updates `*fd_count`, even when it
 * fails. It fails with EMSGSIZE if the total would exceed `fd_max`, or if a packet does not fit.
 */
MUST_USE ssize_t rights_receive(int socket, struct iovec *parts, size_t part_count, int *fds,
                                size_t *fd_count, size_t fd_max);
