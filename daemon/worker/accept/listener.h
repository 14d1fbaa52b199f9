/* The sockets that the keeper has given this worker: the policy's listeners, and planted ones. */
#pragma once

#include "daemon/io/acceptor.h"
#include "daemon/worker/core/worker.h"

struct listener {
	struct worker *worker;
	char *key; /* its address, or for a planted one its kind and attachment */
	enum listener_kind kind;
	const struct sandbox *owner;  /* NULL if it is shared */
	bool gone;                    /* it is freed once its clients are closed */
	struct address gateway;       /* that DNS answers give; zero for the address that was asked */
	char *netns_socket_for, *run; /* NULL unless it is planted */

	struct acceptor acceptor;
	bool accepting;
	struct responder *responder; /* for its UDP socket, if it has one */
};

/* The sandbox that the listener, or else the source address, stands for; or NULL. */
struct tenant *listener_tenant(const struct listener *listener, const struct address *source);

/* Binds each listener to the worker's new snapshot. A new one waits for listener_start(). */
void listeners_update(struct worker *worker);

/* The same for one listener, and its undoing, once its clients are closed. */
void listener_bind(struct worker *worker, const struct listener_spec *spec);
void listener_remove(struct worker *worker, const struct listener_spec *spec);

/* Frees those that have gone. Their clients must be closed. */
void listeners_sweep(struct worker *worker);

/* Steals `*fd`, unless the listener has such a socket or the worker accepts no more. */
MUST_USE bool listener_start(struct worker *worker, struct slice address, int *fd);

/* Likewise for the sockets of an attachment, in the order of `enum netns_socket`. */
void listeners_attach(struct worker *worker, struct slice id, struct slice sandbox,
                      struct slice run, int *fds);

/* Marks them as gone. */
void listeners_detach(struct worker *worker, struct slice id);

/* Frees all that the sandbox has. Their clients must be closed. */
void listeners_disown(struct worker *worker, const struct sandbox *sandbox);

void listeners_stop(struct worker *worker);
void listeners_free(struct worker *worker);
