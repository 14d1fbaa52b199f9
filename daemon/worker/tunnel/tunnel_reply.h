/* How a client asked for a tunnel, which settles how it is told the outcome. */
#pragma once

#include "daemon/worker/client/client.h"

struct tunnel_reply {
	struct slice method; /* for the record */
	unsigned status;     /* likewise, once it is accepted */
	/* Each queues the answer. After `refuse`, which also records, the caller closes the client. */
	void (*accept)(struct client *client);
	void (*refuse)(struct client *client, struct call_log *log, const struct call_log_facts *facts,
	               const struct failure *failure);
};

/* For a client that takes itself to be connected already, and can be told nothing. */
extern const struct tunnel_reply silent_tunnel_reply;

/* Records the failure in `log`, tells the client, and closes its connection. */
void tunnel_reply_fail(const struct tunnel_reply *tunnel_reply, struct client *client,
                       struct call_log *log, struct call_log_facts facts, struct failure failure);

/* The same, for a tunnel that has no log yet. `rule` may be NULL. */
void tunnel_reply_refuse(const struct tunnel_reply *tunnel_reply, struct client *client,
                         const struct target *target, const struct rule *rule,
                         struct failure failure);
