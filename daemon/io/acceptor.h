/* Takes connections from a listening socket, and waits while there is no descriptor for one. */
#pragma once

#include "daemon/io/loop.h"
#include "policy/net/address.h"

struct acceptor;

/* Owns `fd` from then on. The peer of a Unix socket is the zero address. */
typedef void acceptor_callback(struct acceptor *acceptor, int fd, const struct address *peer);

struct acceptor {
	int fd;
	acceptor_callback *accepted;
	/* May be set once it is open: whether to leave others on the socket a moment to come first. */
	bool (*gives_way)(struct acceptor *acceptor);
	bool gave_way;
	unsigned vain_pauses; /* in a row, after which a connection still waited */
	int64_t pause_ended;
	struct watch watch;
	struct task task;
	struct timer pause;
};

/* Takes over `fd`. */
void acceptor_open(struct acceptor *acceptor, int fd, acceptor_callback *accepted);

/* May be called twice. */
void acceptor_close(struct acceptor *acceptor);
