/*
 * A client is a connection from a sandbox. One stage at a time reads it. For example, the HTTP/1
 * stage reads a CONNECT, the next stage sets up the tunnel, and a third reads the HTTP inside.
 */
#pragma once

#include "daemon/io/stream.h"
#include "daemon/wire/http/message.h"
#include "daemon/worker/admission/call_log.h"
#include "daemon/worker/client/balance.h"
#include "daemon/worker/client/listener.h"

struct client;

/* What the stages of a client may use. Each belongs to a lower layer, and the worker owns it. */
struct client_services {
	struct tenants *tenants; /* with the current snapshot and the audit queue */
	struct approval_requests *approval_requests;
	struct resolver *resolver;
	struct tls *tls;
	struct leaves *leaves;
	struct scanners *scanners;
	struct signing_keys *signing_keys;
};

enum clients_phase {
	CLIENTS_SERVING,
	CLIENTS_RETIRING, /* no connection is accepted, and the loop stops when the last one closes */
	CLIENTS_DRAINING, /* the same, and each connection is closed as soon as it is idle */
};

/* All the clients of a worker. The owner sets `services` and `balance`. */
struct clients {
	struct client_services services;
	struct balance balance;
	enum clients_phase phase;
	struct list all;
	struct list unidentified; /* those that count against no sandbox's limit, oldest first */
};

/*
 * The first member of each stage's own state. That state is on the heap, and the client frees it.
 */
struct stage {
	const struct stage_kind *kind;
	struct task disposal;
};

struct stage_kind {
	/* Reads and writes as far as the stream allows. Returns true to be called again at once. */
	bool (*advance)(struct client *client);
	/* The client's timer has expired. If this is NULL, the client is closed. */
	void (*expire)(struct client *client);
	/* The policy has changed, so calls in progress must be judged again. May be NULL. */
	void (*review)(struct client *client);
	/* The client closes or enters another stage, so calls in progress must end. May be NULL. */
	void (*leave)(struct client *client);
};

/* A tunnel whose HTTP requests keymoat reads. All of them must be for its origin. */
struct tunnel {
	struct origin origin;
	bool listed; /* when it opened, the policy allowed some request to the origin */
};

struct client {
	struct clients *clients;
	const struct client_services *services;
	const struct listener *listener;
	struct address source; /* zero on a Unix socket */
	char source_text[ENDPOINT_TEXT_SIZE];

	struct tenant *tenant; /* NULL until the client is identified */
	uint64_t generation;   /* of its sandbox, when the client was identified */
	bool by_token, counted;
	enum listener_kind came_as;

	struct stream stream;
	struct task task;
	struct timer timer;
	struct stage *stage;   /* NULL once it is closed */
	struct tunnel *tunnel; /* on the heap; NULL outside one */

	struct link link, unidentified_link;
	struct task disposal;
};

/* Takes over `fd`. The caller gives it a stage. */
MUST_USE struct client *client_new(struct clients *clients, const struct listener *listener, int fd,
                                   const struct address *source);

/* Starts a new stage. The previous stage's memory lasts until the end of the turn. */
void client_enter(struct client *client, struct stage *stage, const struct stage_kind *kind);

/*
 * Finds the client's sandbox from the listener, the source address or the token, in that order.
 * Counts the connection against that sandbox's limit. `credentials` is "name:token", or NULL.
 */
MUST_USE bool client_identify(struct client *client, const struct slice *credentials,
                              struct failure *failure);

/* The same, with the credentials of a request to the proxy. */
MUST_USE bool client_identify_by(struct client *client, const struct message *request,
                                 struct failure *failure);

/*
 * After a reload: judges the client's calls again. Closes the client if it no longer belongs to the
 * same sandbox, or if its tunnel is no longer allowed.
 */
void client_review(struct client *client);

static inline const struct policy *client_policy(const struct client *client)
{
	return client->services->tenants->snapshot->policy;
}

/* The client as the audit log names it. */
static inline struct caller client_caller(const struct client *client)
{
	return (struct caller){client->services->tenants, client->tenant, client->source_text,
	                       client->listener->run};
}

static inline const struct timeouts *client_timeouts(const struct client *client)
{
	return &client_policy(client)->timeouts;
}

enum close_mode {
	CLOSE_MODE_CLEAN,
	CLOSE_MODE_UNSEALED, /* no TLS close_notify, so the peer knows that bytes may be missing */
	CLOSE_MODE_RESET,
};

/* Sends the waiting output, then closes so that a reset cannot discard it (RFC 9112, 9.6). */
void client_finish(struct client *client, enum close_mode close_mode);

/*
 * For a stage that needs more input: reads, and returns the result for `advance`. Finishes the
 * client if the input has ended, or if the client is idle and the worker is draining.
 */
bool client_await_bytes(struct client *client);

/* Closes now. The memory lasts until the end of the turn. May be called twice. */
void client_close(struct client *client);

/* Publishes this worker's load for the other workers. */
void clients_announce(const struct clients *clients);

/* Enters a phase in which the loop stops once no client is left. */
void clients_wind_down(struct clients *clients, enum clients_phase phase);

/* A grant for this sandbox began or ended: judges its clients and its descendants' again. */
void clients_review_grants(struct clients *clients, const char *sandbox);
