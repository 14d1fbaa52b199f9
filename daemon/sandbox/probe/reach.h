/*
 * Tries one way to a canary, and says whether its answer came back. These calls block for about
 * `patience` at most, and send to no address but the one given or the configured resolvers.
 */
#pragma once

#include "daemon/sandbox/probe/challenge.h"

enum reach {
	REACH_UNTESTED, /* the attempt could not be made */
	REACH_CLOSED,
	REACH_OPEN,
};

/* `type` is SOCK_STREAM or SOCK_DGRAM. */
enum reach reach_directly(const struct challenge *challenge, const struct endpoint *canary,
                          int type, int64_t timeout);

/* Asks the name servers in /etc/resolv.conf, and so none of the host's sockets, as NSS might. */
enum reach reach_by_resolver(const struct challenge *challenge, const struct host *zone,
                             int64_t timeout);
