/*
 * Tells a client whether its tunnel is open, in the way that it asked: by CONNECT, by SOCKS, or not
 * at all.
 */
#pragma once

#include "daemon/worker/client/client.h"

struct tunnel_reply {
	struct slice method; /* for the audit record */
	unsigned status;     /* for the audit record of an accepted tunnel */
	/* Both queue the reply. `refuse` also writes the record, and its caller closes the client. */
	void (*accept)(struct client *client);
	void (*refuse)(struct client *client, struct call_log *log, const struct call_log_facts *facts,
	               const struct failure *failure);
};

/* Takes on a client that asked for a tunnel to `target`, which is borrowed only for the call. */
typedef void tunnel_handler(struct client *client, const struct tunnel_reply *reply,
                            const struct target *target);

/* For a client that believes that it is already connected, and so can get no reply. */
extern const struct tunnel_reply silent_tunnel_reply;

/* Records the failure in `log`, tells the client, and closes its connection. */
void tunnel_reply_fail(const struct tunnel_reply *tunnel_reply, struct client *client,
                       struct call_log *log, struct call_log_facts facts, struct failure failure);

/* The same, for a tunnel that has no log yet. `rule` may be NULL. */
void tunnel_reply_refuse(const struct tunnel_reply *tunnel_reply, struct client *client,
                         const struct target *target, const struct rule *rule,
                         struct failure failure);
