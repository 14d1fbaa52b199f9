/* Decides which IP addresses an allowed call may connect to. Every function here is pure. */
#pragma once

#include "policy/decide/decide.h"

/* The addresses that `upstream.hosts` gives for a name. A port of 0 means the call's own port. */
struct fixed_host {
	const struct endpoint *endpoints;
	size_t count;
};

/* Returns NULL if `upstream.hosts` does not cover the name. */
const struct fixed_host *policy_fixed_host(const struct policy *policy, const struct host *host);

/*
 * Whether the call may dial this address. It may if the address is public, if `upstream.hosts`
 * gives it for the name, if `upstream.private` lets the name resolve to it, or if the target is
 * that address and a rule names it. It may never dial an address that is not unicast, or one of the
 * policy's own listeners. Set `is_local` if the address belongs to this machine, so that a listener
 * on 0.0.0.0 or [::] would answer there. Loopback always counts as local.
 */
MUST_USE bool policy_may_dial(const struct permit *permit, const struct endpoint *endpoint,
                              bool is_local);

/* Whether a listener has this port on every address. Only then does `is_local` matter. */
bool policy_listens_everywhere(const struct policy *policy, uint16_t port);

/*
 * Returns the parent proxy if this call goes through it, or NULL. Names in `upstream.hosts` or
 * `upstream.private`, and addresses that are not public, are dialled directly.
 */
const struct origin *permit_parent(const struct permit *permit);

/* Like permit_parent(), for any host. */
const struct origin *policy_parent(const struct policy *policy, const struct host *host);

/*
 * Whether the host may be sent to the parent proxy. The parent resolves the name itself, so a
 * wildcard rule must not allow names that lead into the parent's local network.
 */
MUST_USE bool policy_may_ask_parent(const struct permit *permit);

/*
 * Like policy_may_dial(), for the parent proxy's own address. The operator named the parent, so the
 * address may be private.
 */
MUST_USE bool policy_may_dial_parent(const struct policy *policy, const struct endpoint *endpoint,
                                     bool is_local);
