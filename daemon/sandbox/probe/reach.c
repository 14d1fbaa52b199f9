#include "daemon/sandbox/probe/reach.h"

#include "base/os/clock.h"
#include "base/os/file.h"
#include "daemon/io/socket.h"

#include <errno.h>
#include <poll.h>
#include <resolv.h>

/* If something diverts a query to a resolver, the resolver does not forward it (RFC 6761, 6.4). */
#define DIRECT_ZONE "invalid"

enum {
	DATAGRAM_TRIES = 3
};

static bool await(int fd, short events, int64_t deadline)
{
	struct pollfd watched = {.fd = fd, .events = events};

	for (int64_t left; (left = deadline - clock_steady()) > 0;)
		if (poll(&watched, 1, (int)(left < MINUTE ? left : MINUTE)) > 0)
			return true;
	return false;
}

static bool exchange(int fd, const struct challenge *challenge, struct slice message,
                     int64_t deadline)
{
	char received[2 * CHALLENGE_MESSAGE_MAX];
	size_t length = 0;

	if (!await(fd, POLLOUT, deadline) || send(fd, message.data, message.length, MSG_NOSIGNAL) < 0)
		return false;
	while (length < sizeof received && await(fd, POLLIN, deadline)) {
		ssize_t count = recv(fd, received + length, sizeof received - length, 0);

		if (count <= 0)
			return false;
		length += (size_t)count;
		if (challenge_is_answered(challenge, slice_make(received, length)))
			return true;
	}
	return false;
}

/* If the sandbox forbids sockets, the route is closed. A lack of resources proves nothing. */
static enum reach judge_failure(void)
{
	bool lacking = errno == EMFILE || errno == ENFILE || errno == ENOMEM || errno == ENOBUFS;

	return lacking ? REACH_UNTESTED : REACH_CLOSED;
}

enum reach reach_directly(const struct challenge *challenge, const struct endpoint *canary,
                          int type, int64_t timeout)
{
	char storage[CHALLENGE_MESSAGE_MAX], wire[2 + sizeof storage];
	struct buffer query = buffer_fixed(storage, sizeof storage);
	struct buffer framed = buffer_fixed(wire, sizeof wire);
	struct sockaddr_storage address;
	socklen_t length = socket_address_of(canary, &address);
	SCOPED(fd_close) int fd = socket(address.ss_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	int tries = type == SOCK_DGRAM ? DATAGRAM_TRIES : 1;

	if (fd < 0 || (connect(fd, (struct sockaddr *)&address, length) < 0 && errno != EINPROGRESS))
		return judge_failure();
	challenge_write_query(&query, challenge, SLICE(DIRECT_ZONE));
	buffer_add_counted(&framed, buffer_slice(&query), 2);
	for (int i = 0; i < tries; i++)
		if (exchange(fd, challenge, buffer_slice(type == SOCK_DGRAM ? &query : &framed),
		             clock_steady() + timeout / tries + 1))
			return REACH_OPEN;
	return REACH_CLOSED;
}

enum reach reach_by_resolver(const struct challenge *challenge, const struct host *zone,
                             int64_t timeout)
{
	char storage[CHALLENGE_MESSAGE_MAX];
	unsigned char answer[CHALLENGE_MESSAGE_MAX];
	struct buffer query = buffer_fixed(storage, sizeof storage);
	struct __res_state resolver = {0};

	if (res_ninit(&resolver) < 0)
		return REACH_UNTESTED;
	resolver.retrans = (int)((timeout + SECOND - 1) / SECOND);
	resolver.retry = 1;
	challenge_write_query(&query, challenge, host_slice(zone));

	int count = res_nsend(&resolver, (unsigned char *)storage, (int)buffer_length(&query), answer,
	                      sizeof answer);
	enum reach failure = count < 0 ? judge_failure() : REACH_CLOSED;
	struct slice received = slice_make(answer, count < 0 ? 0 : (size_t)count);

	res_nclose(&resolver);
	return challenge_is_answered(challenge, slice_head(received, sizeof answer)) ? REACH_OPEN
	                                                                             : failure;
}
