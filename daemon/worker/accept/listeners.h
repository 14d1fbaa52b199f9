/*
 * The listening sockets that the keeper has given this worker: those that the policy names, and
 * those inside sandboxes' network namespaces. Each accepted connection becomes a client.
 */
#pragma once

#include "daemon/worker/client/client.h"

/* Set `clients` and zero the rest. */
struct listeners {
	struct clients *clients;
	struct table by_key;
};

/* Binds each listener to a new snapshot. A new listener has no socket until listeners_start(). */
void listeners_update(struct listeners *listeners);

/* Adds or updates one listener. */
void listeners_bind(struct listeners *listeners, const struct listener_spec *spec);

/* Frees one listener. Its clients must be closed. */
void listeners_remove(struct listeners *listeners, const struct listener_spec *spec);

/* Frees the listeners that are marked as gone. Their clients must be closed. */
void listeners_sweep(struct listeners *listeners);

/*
 * Gives a listener its socket, and returns false if no listener has that address. It steals `*fd`,
 * unless the listener has such a socket already or the worker accepts no more connections.
 */
MUST_USE bool listeners_start(struct listeners *listeners, struct slice address, int *fd);

/* The same for the sockets of an attached namespace, in the order of `enum netns_socket`. */
void listeners_attach(struct listeners *listeners, struct slice id, struct slice sandbox,
                      struct slice run, int *fds);

/* Marks the listeners of an attached namespace as gone. */
void listeners_detach(struct listeners *listeners, struct slice id);

/* Frees all the listeners that the sandbox owns. Their clients must be closed. */
void listeners_disown(struct listeners *listeners, const struct sandbox *sandbox);

/* Closes every socket, and keeps the listeners for the clients that remain. */
void listeners_stop(struct listeners *listeners);

void listeners_free(struct listeners *listeners);
