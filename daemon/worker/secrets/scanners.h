/*
 * Which secrets to scrub from a host's answers: those whose `to` names it, held by the sandbox or
 * not, with their past values. No others, or a host that echoes would let a sandbox test guesses at
 * them. Scanners are made at first use, and shared by all hosts with the same secrets.
 */
#pragma once

#include "broker/scrub/scanner.h"
#include "broker/secret_set.h"
#include "daemon/ipc/snapshot.h"

/* The zero value is empty. */
struct scanners {
	struct arena arena;
	struct table by_host, by_secrets;
};

/*
 * A scanner for one call, which also knows the captured tokens that the call carries. The caller
 * drops it. NULL if there is nothing to scrub. `secret_set` is the permit's sandbox's.
 */
MUST_USE struct scanner *scanners_take(struct scanners *scanners, const struct snapshot *snapshot,
                                       const struct permit *permit,
                                       const struct secret_set *secret_set,
                                       const struct secret_set *captured);

/* Whenever a value or the policy changes. */
void scanners_forget(struct scanners *scanners);
