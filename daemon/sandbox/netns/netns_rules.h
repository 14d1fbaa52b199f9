/*
 * Installs these nftables rules in a sandbox's network namespace:
 *
 *   table inet keymoat {
 *     chain divert {
 *       type nat hook output priority -100
 *       meta nfproto ipv4 udp dport 53 redirect to :DNS
 *       meta nfproto ipv4 tcp dport 53 redirect to :DNS
 *       meta l4proto tcp ip daddr != 127.0.0.0/8 redirect to :TRANSPARENT
 *       ip daddr 127.0.0.1 tcp dport PORT redirect to :TRANSPARENT  # for each `forward`
 *     }
 *     chain seal {
 *       type filter hook postrouting priority 0
 *       oif != lo drop
 *     }
 *   }
 *
 * The second chain is for an interface that comes later: some container engines add theirs after
 * the hooks have run.
 */
#pragma once

#include "base/error.h"
#include "policy/sandboxes/setting.h"

#include <stdint.h>

enum {
	NETNS_DNS_PORT = 53
};

/* Makes or replaces that table in the current network namespace, all at once or not at all. */
MUST_USE bool rules_install(uint16_t transparent_port, uint16_t dns_port,
                            const struct settings *settings, struct error *error);
