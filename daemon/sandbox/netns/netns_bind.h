/*
 * Planting: binds keymoat's sockets inside a network namespace that has no interface but lo, and
 * brings every TCP connection and DNS query there to them. It needs root, or to own the namespace.
 */
#pragma once

#include "base/error.h"
#include "daemon/ipc/messages.h"

enum {
	NETNS_PROXY_PORT = 3128
};

/* The zero value holds nothing. */
struct netns_sockets {
	int sockets[NETNS_SOCKET_COUNT]; /* non-blocking, on 127.0.0.1 */
	size_t socket_count;             /* all of them, or 0 */
	uint64_t netns;                  /* the namespace's inode, as `lsns` shows it */
	uint16_t proxy_port;             /* NETNS_PROXY_PORT, unless that was taken */
	bool redirected; /* if not, only the proxy works, and `warning` tells a user so */
	struct error warning;
};

/*
 * Blocks for a few milliseconds, while a child that it forks and reaps enters `netns`. It refuses
 * our own namespace, one with another way out, and one whose planted sockets are still open.
 *
 * It brings lo up. bubblewrap dies if it finds that done, so let it get that far first.
 */
MUST_USE bool netns_bind(int netns, struct netns_sockets *bound, struct error *error);

/* Closes the sockets. The rules stay in the namespace, and then lead nowhere. */
void netns_sockets_release(struct netns_sockets *bound);

/* Finds the inode of a network namespace other than our own. */
MUST_USE bool netns_identify(int netns, uint64_t *inode, struct error *error);
