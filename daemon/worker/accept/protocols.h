/*
 * Hands a connection to the code for its protocol, once its destination is known. That code comes
 * from a table with one row for each protocol of policy/net/protocol.h.
 */
#pragma once

#include "daemon/worker/tunnel/tunnel_reply.h"

/*
 * Starts the first protocol that the client's sandbox may use at this host and port, or refuses the
 * client if there is none. The client's sandbox must be known.
 */
void protocols_open(struct client *client, const struct tunnel_reply *reply,
                    const struct host *host, uint16_t port);

/* Whether the sandbox may use a protocol here whose bytes do not name the host. */
bool protocols_allow_by_address(const struct client *client, const struct host *host,
                                uint16_t port);

/* Guesses the scheme from the port, for the record of a refusal and the rule that it suggests. */
struct origin protocols_likely_origin(const struct host *host, uint16_t port);
