/*
 * Sends typed messages and descriptors between two of keymoat's processes, over a SOCK_SEQPACKET
 * pair. Sending never blocks: a message that does not fit in the socket waits in a bounded queue.
 */
#pragma once

#include "base/reader.h"
#include "daemon/io/loop.h"

enum {
	CHANNEL_BODY_MAX = 32 * 1024,
	CHANNEL_FDS_MAX = 4
};

/* One message. Its body is borrowed. Descriptors that the receiver does not steal are closed. */
struct packet {
	uint8_t type;
	struct slice body;
	int fds[CHANNEL_FDS_MAX];
	size_t fd_count;
};

struct channel;

/*
 * A message that a process accepts. The channel closes on any other, or if `handle` returns false.
 */
struct channel_route {
	uint8_t type;
	size_t body_max, fd_count;
	bool (*handle)(struct channel *channel, struct reader *body, int *fds);
};

struct channel_owner {
	const struct channel_route *routes;
	size_t route_count;
	/* The channel has closed itself. `broken` means that an error closed it, and not the peer. */
	void (*ended)(struct channel *channel, bool broken);
};

struct channel {
	int fd;
	const struct channel_owner *owner;
	struct list queue;
	bool broken;
	struct watch reading, writing;
	struct task reader, writer;
};

/* Takes over `fd`. Handlers run from the loop; they may close the channel but not free it. */
void channel_open(struct channel *channel, int fd, const struct channel_owner *owner);

/* May be called twice. */
void channel_close(struct channel *channel);

/* Copies the packet and its descriptors. On a closed channel it does nothing. */
void channel_send(struct channel *channel, const struct packet *packet);

/* Blocks until the queue is sent or `timeout` has passed. This is for a process about to exit. */
void channel_flush(struct channel *channel, int64_t timeout);

/*
 * These send or receive one packet without the loop. A failure sets errno, which is EPIPE if the
 * peer has closed.
 */
MUST_USE bool packet_send(int fd, const struct packet *packet);
MUST_USE bool packet_receive(int fd, char (*storage)[CHANNEL_BODY_MAX], struct packet *packet);
void packet_close_fds(struct packet *packet);
