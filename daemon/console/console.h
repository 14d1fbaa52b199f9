/*
 * The console, a web page that shows calls as they happen. It runs in a process of its own, reads
 * the audit log as `log -f` does, and talks to daemons only over their control sockets.
 */
#pragma once

#include "daemon/audit/read/filter.h"
#include "policy/net/address.h"

/* Prints the link, and serves until SIGINT or SIGTERM. Port 0 takes any that is free. */
MUST_USE bool console_serve(const char *state_path, const struct endpoint *endpoint,
                            const struct audit_filter *filter, struct error *error);
