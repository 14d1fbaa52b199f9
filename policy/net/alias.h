/*
 * The addresses that keymoat's DNS answers give. Raw TCP does not say which name it is for, so each
 * name in a tcp:// rule has an address of its own in 198.18.0.0/15 (RFC 2544), which follows from
 * the name and so outlasts reloads and restarts. Every other name leads to the gateway.
 */
#pragma once

#include "policy/policy.h"

enum {
	ALIASES_MAX = 65536
};

/* 198.18.0.1: the gateway where keymoat has no address of its own that a sandbox could use. */
extern const struct address alias_of_gateway;

/* While loading. Does nothing for other rules. False past ALIASES_MAX. */
MUST_USE bool alias_assign(struct policy *policy, const struct rule *rule);

/* The address for a name that a tcp:// grant is about to name. */
struct address alias_for_grant(const struct sandbox *sandbox, const struct host *name);

/* Each gives NULL unless a tcp:// rule or grant of this sandbox has the name. */
const struct address *alias_address(const struct sandbox *sandbox, const struct host *name);
const struct host *alias_name(const struct sandbox *sandbox, const struct address *address);

/* The address of the transparent listener that goes with a DNS listener; zero for its own. */
struct address alias_gateway(const struct policy *policy, const struct listener_spec *dns);
