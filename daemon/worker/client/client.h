/*
 * A connection from a sandbox: who it is, and the stage that now reads it. A connection moves from
 * stage to stage, as from HTTP/1 to a tunnel's entrance and on to the HTTP inside.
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

/* The first member of each stage's own state, which is on the heap and is freed for it. */
struct stage {
	const struct stage_kind *kind;
	struct task disposal;
};

struct stage_kind {
	/* Does what the stream now allows. True to be run again at once. */
	bool (*advance)(struct client *client);
	/* The client's timer ran out. NULL closes the client. */
	void (*expire)(struct client *client);
	/* The policy changed: judge again what is under way. May be NULL. */
	void (*review)(struct client *client);
	/* The client closes or moves on: end what is under way. May be NULL. */
	void (*leave)(struct client *client);
};

/* The one origin of a tunnel that is inspected. */
struct tunnel {
	struct origin origin;
	bool listed; /* when it opened, some request there could have been allowed */
};

struct client {
	struct clients *clients;
	const struct client_services *services;
	const struct listener *listener;
	struct address source; /* zero on a Unix socket */
	char source_text[ENDPOINT_TEXT_SIZE];

	struct tenant *tenant; /* NULL while it is not known */
	uint64_t generation;   /* of its sandbox, when it became known */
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

/* Leaves the present stage, whose memory lasts until the end of the turn, and starts this one. */
void client_enter(struct client *client, struct stage *stage, const struct stage_kind *kind);

/*
 * Settles which sandbox this is, by listener, source address and then token, and counts the
 * connection against its limit. `credentials` is "name:token", or NULL.
 */
MUST_USE bool client_identify(struct client *client, const struct slice *credentials,
                              struct failure *failure);

/* The same, with the credentials of a request to the proxy. */
MUST_USE bool client_identify_by(struct client *client, const struct message *request,
                                 struct failure *failure);

/* After a reload: closes the client if it is no longer who it was, or its tunnel is not allowed. */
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
	CLOSE_MODE_UNSEALED, /* TLS is not ended, which shows that bytes may be missing */
	CLOSE_MODE_RESET,
};

/* Sends what is waiting, then closes without losing it to a reset (RFC 9112, 9.6). */
void client_finish(struct client *client, enum close_mode close_mode);

/*
 * For a stage that lacks the start or the rest of a message: reads more, as `advance` would, or
 * finishes the client if none will come or the daemon is stopping.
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
