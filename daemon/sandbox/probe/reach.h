/*
 * Tests whether a sandbox can reach a canary by one route. These functions block for about
 * `timeout` at most, and send only to the given address or to the configured resolvers.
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

/* Asks the name servers in /etc/resolv.conf directly, because NSS might use a host's socket. */
enum reach reach_by_resolver(const struct challenge *challenge, const struct host *zone,
                             int64_t timeout);
