/*
 * Runs the real worker in this process, and plays its keeper. Its clock stands still. The target
 * must replace socket_connect_tcp() and resolver_find(), so that nothing leaves the process.
 */
#pragma once

#include "base/buffer.h"

#include <openssl/types.h>

#define RIG_PLACEHOLDER "stand-in-0123456789"

/* Call this once. The policy must have one sandbox, which holds one secret. */
void rig_set_up(struct slice policy);

/* For an origin: a context with a certificate that the worker trusts. Never freed. */
SSL_CTX *rig_origin_context(const char *host);

/*
 * Runs a worker from start to exit. `turn` is called before each turn of the worker's loop, is told
 * whether the worker is idle, and returns false to stop it.
 */
void rig_run(bool (*turn)(bool is_idle), bool will_reload);

/* Call these from `turn`. rig_connect() connects to the sandbox's listener at this index. */
int rig_connect(size_t listener);
void rig_reload(void);

/* Whether the audit file records an allowed call to this host and port. */
bool rig_has_allowed(const char *host, uint16_t port);
