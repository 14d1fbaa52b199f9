/*
 * Decides whether a sandbox may make a call. Every function here is pure, and takes no longer for
 * ten thousand rules than for ten.
 */
#pragma once

#include "policy/decide/reason.h"
#include "policy/policy.h"

/*
 * Proof that a target was allowed. The code that resolves a name, dials an origin or swaps in a
 * secret requires one. Only policy_decide() creates it. It borrows the policy and the target.
 */
struct permit {
	const struct sandbox *sandbox;
	const struct target *target;
	const struct rule
		/*
	     * the narrowest rule of the sandbox and its ancestors; NULL if only a mode allowed the call
	     */
		*rule;
	bool is_named; /* the sandbox and each ancestor have a rule that names this exact host */
};

/* The grants that a call relies on: the sandbox's own, its parent's, and so on. NULL for none. */
struct used_grants {
	const struct grant *grants[1 + POLICY_ANCESTORS_MAX];
	size_t count; /* of those that are not NULL */
};

struct verdict {
	struct permit permit;    /* zero unless allowed */
	enum reason reason;      /* REASON_NONE if allowed */
	const struct rule *rule; /* the rule that decided, if one did */
	bool asks; /* an approval would allow the call; until then the reason is REASON_NOT_APPROVED */
	bool learned;     /* only `mode: learn` allows the call */
	bool is_internal; /* keymoat answers the call itself, so there is no permit */
	struct used_grants used_grants;
	/*
	 * The inspector entry (such as a `git` or `mcp` entry) that applies to the call, or NULL. Until
	 * the target has its intent, the verdict covers only the route, so the call must be inspected
	 * and judged again.
	 */
	const struct binding *binding;
	const struct intent_act
		*act; /* the first act of the intent that is refused or needs approval, or NULL */
	const char *allowed; /* for a person: what may stand in the place of that act; or NULL */
};

static inline bool verdict_allows(const struct verdict *verdict)
{
	return verdict->permit.sandbox != NULL;
}

/* Judges one request or one tunnel. A zeroed verdict refuses. */
MUST_USE struct verdict policy_decide(const struct sandbox *sandbox, const struct target *target);

/* Whether every inspector entry for the target allows this act, at once or with approval. */
bool policy_permits_act(const struct sandbox *sandbox, const struct target *target,
                        const struct intent_act *act);

/*
 * Weighs a few more acts of an intent that has all its acts, and returns true if others are left.
 * Calling it is optional. It changes no verdict's outcome, but bounds the time that a verdict
 * takes.
 */
bool policy_weigh_step(const struct sandbox *sandbox, const struct target *target,
                       struct intent *intent);

/* What has been decided for a call since it was first judged. */
struct prior_decisions {
	bool approved;
	/*
	 * A running call keeps these grants, even if used up, and gets no others. NULL before it runs.
	 */
	const struct used_grants *used_grants;
};

MUST_USE struct verdict policy_decide_again(const struct sandbox *sandbox,
                                            const struct target *target,
                                            struct prior_decisions prior);

/*
 * Returns a rule or a secret's destination that a tunnel to this origin would bypass, or NULL. A
 * configuration with such a tunnel does not load, and neither a grant nor a mode ever opens one.
 */
const struct rule *policy_hidden_by(const struct sandbox *sandbox, const struct origin *tunnel);

/*
 * Returns how many bytes of the host's name the sandbox was free to choose. They count against
 * `limits.wildcard_names` when the name is resolved. The rule "*" and the modes are exempt, because
 * they already let data leave for any host.
 */
size_t permit_chosen_bytes(const struct permit *permit);

/* The verdict on an origin before any request is seen, as at a CONNECT. It is not a permit. */
struct origin_verdict {
	enum reason reason;      /* REASON_NONE if some request there could be allowed or held */
	const struct rule *rule; /* for REASON_DENIED, the rule that covers the whole origin */
};

MUST_USE struct origin_verdict policy_decide_origin(const struct sandbox *sandbox,
                                                    const struct origin *origin);

/* Whether the usual service on this port is not HTTP. */
bool port_is_raw(uint16_t port);

/* Whether some request to this host could be allowed or held, on any scheme and port. */
MUST_USE bool policy_reaches_host(const struct sandbox *sandbox, const struct host *host);

/* How a target relates to a secret's `to` rules. */
enum secret_scope {
	SCOPE_ELSEWHERE, /* no rule names its scheme, host and port */
	SCOPE_ORIGIN,    /* a rule names those, but none allows its method and path */
	SCOPE_WITHIN,
};

MUST_USE enum secret_scope policy_secret_scope(const struct secret_spec *secret,
                                               const struct target *target);

/* Whether one of the secret's `to` rules covers the host, on any scheme and port. */
bool policy_secret_names_host(const struct secret_spec *secret, const struct host *host);
