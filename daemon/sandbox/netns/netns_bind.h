/*
 * Binds keymoat's sockets inside a network namespace that has no interface but lo, and redirects
 * every TCP connection and DNS query there to them. The caller must be root or own the namespace.
 */
#pragma once

#include "base/error.h"
#include "daemon/ipc/messages.h"
#include "policy/sandboxes/setting.h"

enum {
	NETNS_PROXY_PORT = 3128
};

/* The zero value holds nothing. */
struct netns_sockets {
	int sockets[NETNS_SOCKET_COUNT]; /* non-blocking, on 127.0.0.1 */
	size_t socket_count;             /* NETNS_SOCKET_COUNT, or 0 */
	uint64_t netns;                  /* the namespace's inode, as `lsns` shows it */
	uint16_t proxy_port;             /* NETNS_PROXY_PORT, unless that was taken */
	bool redirected; /* if false, only the proxy works, and `warning` explains why */
	struct error warning;
};

/*
 * Blocks for a few milliseconds, while it forks a child that enters `netns` and then reaps that
 * child. It refuses our own namespace, a namespace with another interface, and a namespace in which
 * the sockets of an earlier call are still open.
 *
 * It brings lo up. bubblewrap fails if lo is already set up, so call this only after bubblewrap has
 * configured the namespace.
 */
MUST_USE bool netns_bind(int netns, struct netns_sockets *bound, struct error *error);

/*
 * Like netns_bind(), and also redirects the ports in `forward`. It fails if it cannot, or if one of
 * keymoat's sockets has a port in `forward` or `publish`.
 */
MUST_USE bool netns_bind_for_run(int netns, const struct settings *settings,
                                 struct netns_sockets *bound, struct error *error);

/* Closes the sockets. The rules stay in the namespace, and redirect to closed ports. */
void netns_sockets_release(struct netns_sockets *bound);

/* Gets the inode of `netns`. Fails if it is not a network namespace, or is our own. */
MUST_USE bool netns_identify(int netns, uint64_t *inode, struct error *error);
