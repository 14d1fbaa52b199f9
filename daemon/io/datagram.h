/* Questions and answers on a UDP socket. An answer leaves from the address that was asked. */
#pragma once

#include "policy/net/address.h"

struct datagram {
	struct endpoint peer;
	struct address local;
	unsigned interface;
};

/* Once for each socket, before datagram_receive(). */
void datagram_prepare(int fd);

/* Adds one datagram to `into`, cut to `most` bytes. False if none is waiting. */
MUST_USE bool datagram_receive(int fd, struct buffer *into, size_t most, struct datagram *datagram);

/* As with any datagram, a failure is not reported. */
void datagram_reply(int fd, const struct datagram *datagram, struct slice bytes);
