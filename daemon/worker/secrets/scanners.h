/*
 * Chooses and caches the scanner that finds secrets in a host's answers. It looks for the present
 * and past values of each secret whose `to` names the host, whether or not the sandbox holds that
 * secret. It looks for no others, because a sandbox could then test guesses at them through a host
 * that echoes. A scanner is built at its first use, and hosts with the same secrets share it.
 */
#pragma once

#include "broker/scrub/scanner.h"
#include "broker/secret_set.h"
#include "daemon/inspect/leak/leak_values.h"
#include "daemon/ipc/snapshot.h"

/* The zero value is empty. */
struct scanners {
	struct arena arena;
	struct table by_host, by_secrets, leak_values;
};

/*
 * Returns a scanner for one call, which also knows the captured tokens that the call carries. The
 * caller drops it. NULL if there is nothing to scrub. `secret_set` is that of the permit's sandbox.
 */
MUST_USE struct scanner *scanners_take(struct scanners *scanners, const struct snapshot *snapshot,
                                       const struct permit *permit,
                                       const struct secret_set *secret_set,
                                       const struct secret_set *captured);

/* Returns the values that the sandbox's requests are searched for. The caller drops them. */
MUST_USE struct leak_values *scanners_take_leak_values(struct scanners *scanners,
                                                       const struct snapshot *snapshot,
                                                       const struct sandbox *sandbox);

/* Empties the cache. Call it whenever a secret's value or the policy changes. */
void scanners_forget(struct scanners *scanners);
