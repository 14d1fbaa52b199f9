/* Accepts connections on a listening socket, and pauses while no descriptor is free. */
#pragma once

#include "daemon/io/loop.h"
#include "policy/net/address.h"

struct acceptor;

/* The callback takes over `fd`. The peer of a Unix socket is the zero address. */
typedef void acceptor_callback(struct acceptor *acceptor, int fd, const struct address *peer);

struct acceptor {
	int fd;
	acceptor_callback *accepted;
	/* Optional; set it after opening. Whether to pause so that another process can accept first. */
	bool (*gives_way)(struct acceptor *acceptor);
	bool gave_way;
	unsigned vain_pauses; /* pauses in a row after which nobody else had accepted */
	int64_t pause_ended;
	struct watch watch;
	struct task task;
	struct timer pause;
};

/* Takes over `fd`. */
void acceptor_open(struct acceptor *acceptor, int fd, acceptor_callback *accepted);

/* May be called twice. */
void acceptor_close(struct acceptor *acceptor);
