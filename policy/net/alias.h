/*
 * Chooses the addresses in keymoat's DNS answers. A raw TCP connection does not say which name it
 * is for, so each name in a tcp:// rule gets an address of its own, its alias, in 198.18.0.0/15
 * (RFC 2544). The alias is derived from the name, so it survives reloads and restarts. Every other
 * name resolves to the gateway, which is the address of the transparent listener. Only in a run
 * does every name get an alias.
 */
#pragma once

#include "policy/policy.h"

enum {
	ALIASES_MAX = 65536
};

/* 198.18.0.1, which is the gateway when keymoat has no real address that a sandbox could use. */
extern const struct address alias_of_gateway;

/* Gives the rule's host an alias at load time, if it needs one. Fails beyond ALIASES_MAX names. */
MUST_USE bool alias_assign(struct policy *policy, const struct rule *rule);

/* Chooses the alias for the host of a new tcp:// grant. */
struct address alias_for_grant(const struct sandbox *sandbox, const struct host *name);

/* Chooses an alias that no rule or grant has, and that is no key of `taken`. */
struct address alias_for_lookup(const struct sandbox *sandbox, const struct host *name,
                                const struct table *taken);

/* These return NULL unless a tcp:// rule or grant of this sandbox names the host. */
const struct address *alias_address(const struct sandbox *sandbox, const struct host *name);
const struct host *alias_name(const struct sandbox *sandbox, const struct address *address);

/*
 * Returns the address of the transparent listener that goes with a DNS listener. A zero address
 * means that it is the address to which the query was sent.
 */
struct address alias_gateway(const struct policy *policy, const struct listener_spec *dns);
