/* How a client asked for a tunnel, which settles how it is told the outcome. */
#pragma once

#include "daemon/worker/admission/call_log.h"

struct tunnel_reply {
	struct slice method; /* for the record */
	unsigned status;     /* likewise, once it is accepted */
	/* Each queues the answer. After `refuse`, which also records, the caller closes the client. */
	void (*accept)(struct client *client);
	void (*refuse)(struct call_log *log, const struct call_log_facts *facts,
	               const struct failure *failure);
};

/* For a client that takes itself to be connected already, and can be told nothing. */
extern const struct tunnel_reply silent_tunnel_reply;

void tunnel_reply_refuse(const struct tunnel_reply *tunnel_reply, struct call_log *log,
                         const struct target *target, const struct rule *rule,
                         struct failure failure);
