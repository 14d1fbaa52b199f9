#include "daemon/sandbox/probe/canary.h"

#include "base/os/file.h"
#include "base/reader.h"
#include "daemon/io/socket.h"

#include <errno.h>

/* `sockets` holds the TCP listeners, then the UDP sockets, then the accepted connections. */
enum {
	FIRST_DATAGRAM = CANARY_ADDRESSES_MAX,
	FIRST_CLIENT = 2 * CANARY_ADDRESSES_MAX,
};

void canary_init(struct canary *canary, void (*report)(const struct arrival *, void *),
                 void *context)
{
	*canary = (struct canary){.report = report, .context = context};
	for (size_t i = 0; i < COUNT_OF(canary->sockets); i++)
		canary->sockets[i] = (struct pollfd){.fd = -1, .events = POLLIN};
}

void canary_release(struct canary *canary)
{
	for (size_t i = 0; i < COUNT_OF(canary->sockets); i++)
		fd_close(&canary->sockets[i].fd);
}

bool canary_listen(struct canary *canary, const struct endpoint *endpoint, struct error *error)
{
	if (canary->address_count == CANARY_ADDRESSES_MAX)
		return error_set(error, "a canary has at most %d addresses", CANARY_ADDRESSES_MAX);

	SCOPED(fd_close) int stream = socket_listen_tcp(endpoint, error);
	SCOPED(fd_close) int datagram = stream < 0 ? -1 : socket_bind_udp(endpoint, error);
	if (datagram < 0)
		return false;
	canary->sockets[canary->address_count].fd = fd_steal(&stream);
	canary->sockets[FIRST_DATAGRAM + canary->address_count++].fd = fd_steal(&datagram);
	return true;
}

static void answer_datagram(struct canary *canary, int fd)
{
	char query[CHALLENGE_MESSAGE_MAX], storage[CHALLENGE_MESSAGE_MAX];
	struct buffer answer = buffer_fixed(storage, sizeof storage);
	struct sockaddr_storage peer = {0};
	socklen_t peer_length = sizeof peer;
	ssize_t count = recvfrom(fd, query, sizeof query, 0, (struct sockaddr *)&peer, &peer_length);

	if (count < 0)
		return;

	struct arrival arrival = {.way = "udp", .from = socket_endpoint_of(&peer)};
	bool valid =
		challenge_write_answer(&answer, slice_make(query, (size_t)count), &arrival.challenge);
	canary->report(&arrival, canary->context);
	if (valid)
		sendto(fd, storage, buffer_length(&answer), 0, (struct sockaddr *)&peer, peer_length);
}

/* Reports the client and closes it. One read is enough, as a probe sends its few bytes at once. */
static void answer_client(struct canary *canary, size_t index)
{
	char query[CHALLENGE_MESSAGE_MAX], storage[CHALLENGE_MESSAGE_MAX], wire[2 + sizeof storage];
	struct buffer answer = buffer_fixed(storage, sizeof storage);
	struct buffer framed = buffer_fixed(wire, sizeof wire);
	SCOPED(fd_close) int fd = fd_steal(&canary->sockets[FIRST_CLIENT + index].fd);
	ssize_t count = recv(fd, query, sizeof query, 0);
	struct reader reader = reader_of(slice_make(query, count > 0 ? (size_t)count : 0));
	struct arrival arrival = {.way = "tcp", .from = canary->clients[index]};
	bool valid = challenge_write_answer(&answer, reader_counted(&reader, 2), &arrival.challenge);

	canary->report(&arrival, canary->context);
	buffer_add_counted(&framed, buffer_slice(&answer), 2);
	if (valid)
		send(fd, wire, buffer_length(&framed), MSG_NOSIGNAL);
}

static void accept_client(struct canary *canary, int listener)
{
	struct sockaddr_storage peer = {0};
	socklen_t length = sizeof peer;
	int fd = accept4(listener, (struct sockaddr *)&peer, &length, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd < 0)
		return;

	size_t index = canary->next_client++ % CANARY_CLIENTS_MAX;
	if (canary->sockets[FIRST_CLIENT + index].fd >= 0)
		answer_client(canary, index);
	canary->sockets[FIRST_CLIENT + index] = (struct pollfd){.fd = fd, .events = POLLIN};
	canary->clients[index] = socket_endpoint_of(&peer);
}

bool canary_serve_once(struct canary *canary, struct error *error)
{
	if (poll(canary->sockets, COUNT_OF(canary->sockets), -1) < 0)
		return errno == EINTR || error_set_errno(error, "cannot wait for a probe");
	for (size_t i = 0; i < COUNT_OF(canary->sockets); i++) {
		if (!canary->sockets[i].revents)
			continue;
		if (i < FIRST_DATAGRAM)
			accept_client(canary, canary->sockets[i].fd);
		else if (i < FIRST_CLIENT)
			answer_datagram(canary, canary->sockets[i].fd);
		else
			answer_client(canary, i - FIRST_CLIENT);
	}
	return true;
}
