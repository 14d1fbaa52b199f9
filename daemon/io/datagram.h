/* Receives UDP datagrams, and sends each reply from the address that its request was sent to. */
#pragma once

#include "policy/net/address.h"

struct datagram {
	struct endpoint peer;
	struct address local;
	unsigned interface;
};

/* Call this once for each socket, before datagram_receive(). */
void datagram_prepare(int fd);

/* Adds one datagram to `into`, cut to `most` bytes. False if none is waiting. */
MUST_USE bool datagram_receive(int fd, struct buffer *into, size_t most, struct datagram *datagram);

/* As with any datagram, a failure is not reported. */
void datagram_reply(int fd, const struct datagram *datagram, struct slice bytes);
