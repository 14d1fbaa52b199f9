/* What keymoat says to a parent proxy. */
#pragma once

#include "daemon/ipc/snapshot.h"
#include "daemon/wire/http1/http1_head.h"
#include "policy/net/target.h"

/* Adds the value of Proxy-Authorization, if one is set. It fails if its source does. */
MUST_USE bool parent_credentials(const struct snapshot *snapshot, struct buffer *out,
                                 struct failure *failure);

/* The parent's answer to a CONNECT, as far as it has come. The zero one is ready. */
struct parent_answer {
	struct buffer head;
	struct http1_scan scan; /* `done` once the tunnel is open */
};

/* On a socket that has just connected. */
MUST_USE bool parent_ask(const struct snapshot *snapshot, int fd, const struct origin *origin,
                         struct failure *failure);

/* Reads no further than the head, since the origin may speak right after it. */
MUST_USE bool parent_read(int fd, struct parent_answer *answer, struct failure *failure);

/* For a status that is the parent's own refusal. */
struct failure parent_refusal(unsigned status);
