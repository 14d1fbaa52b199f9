/* Talks to a parent proxy: sends it credentials and a CONNECT, and reads its answer. */
#pragma once

#include "daemon/ipc/snapshot.h"
#include "daemon/wire/http1/http1_head.h"
#include "policy/net/target.h"

/*
 * Adds the value of Proxy-Authorization, if one is configured. Fails if that secret is unavailable.
 */
MUST_USE bool parent_credentials(const struct snapshot *snapshot, struct buffer *out,
                                 struct failure *failure);

/* The part of the parent's answer to a CONNECT that has arrived. Start with the zero value. */
struct parent_answer {
	struct buffer head;
	struct http1_scan scan; /* `done` once the tunnel is open */
};

/* Sends a CONNECT for the origin, on a socket that has just connected to the parent. */
MUST_USE bool parent_ask(const struct snapshot *snapshot, int fd, const struct origin *origin,
                         struct failure *failure);

/* Reads more of the answer. It stops at the end of the head, as the origin's bytes may follow. */
MUST_USE bool parent_read(int fd, struct parent_answer *answer, struct failure *failure);

/* The failure to report when the parent itself refuses with this status. */
struct failure parent_refusal(unsigned status);
