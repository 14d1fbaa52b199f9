/* Which addresses an allowed call may be connected to. Pure. */
#pragma once

#include "policy/decide/decide.h"

/* The answers that `upstream.hosts` fixes for a name. A port of 0 keeps the call's own. */
struct fixed_host {
	const struct endpoint *endpoints;
	size_t count;
};

/* NULL if the name has none. */
const struct fixed_host *policy_fixed_host(const struct policy *policy, const struct host *host);

/*
 * Whether this very address may be dialled for the call: it is public; or `upstream.hosts` fixes
 * it for the name; or `upstream.private` lets the name resolve there; or the target is that
 * address, which only a rule naming it can allow. What is not unicast never passes, nor does the
 * address of one of the policy's listeners.
 *
 * `is_local` says that the address is one of this machine's, which a listener on 0.0.0.0 or [::]
 * would answer. Loopback counts as local without it.
 */
MUST_USE bool policy_may_dial(const struct permit *permit, const struct endpoint *endpoint,
                              bool is_local);

/* Whether `is_local` matters for this port: a listener has it on every address. */
bool policy_listens_everywhere(const struct policy *policy, uint16_t port);

/*
 * The parent proxy, if this call goes through it; else NULL. Names in `upstream.hosts` or
 * `upstream.private`, and addresses that are not public, go direct.
 */
const struct origin *permit_parent(const struct permit *permit);

/* The same for any host. */
const struct origin *policy_parent(const struct policy *policy, const struct host *host);

/* A parent resolves the name itself, so a wildcard must not lead it to its own neighbours. */
MUST_USE bool policy_may_ask_parent(const struct permit *permit);

/*
 * As policy_may_dial(), for an address of the parent, which the operator named and may be
 * private.
 */
MUST_USE bool policy_may_dial_parent(const struct policy *policy, const struct endpoint *endpoint,
                                     bool is_local);
