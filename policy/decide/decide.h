/*
 * Verdicts. Every function here is pure, and takes no longer for ten thousand rules than for
 * ten.
 */
#pragma once

#include "policy/decide/reason.h"
#include "policy/policy.h"

/*
 * Proof that a target was allowed, which resolving, dialling and swapping each demand. Only
 * policy_decide() makes one. It borrows the policy and the target.
 */
struct permit {
	const struct sandbox *sandbox;
	const struct target *target;
	const struct rule
		*rule;     /* the narrowest among the ancestors' too; NULL if a mode let it pass */
	bool is_named; /* the sandbox and each ancestor have a rule for this very host */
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
	bool asks;    /* an approval would allow it; until then it is refused as REASON_NOT_APPROVED */
	bool learned; /* only `mode: learn` lets it pass */
	bool is_internal; /* keymoat answers it. There is no permit, as nothing leaves. */
	struct used_grants used_grants;
	/*
	 * The entry that binds the call, or NULL. Until the target has its intent, the verdict is on
	 * the route alone: the call must be inspected and judged again.
	 */
	const struct binding *binding;
	const struct intent_act
		*act; /* of the intent: the first that is refused or asked about, or NULL */
};

static inline bool verdict_allows(const struct verdict *verdict)
{
	return verdict->permit.sandbox != NULL;
}

/* Judges one request, or one tls:// or tcp:// connection. The zero verdict refuses. */
MUST_USE struct verdict policy_decide(const struct sandbox *sandbox, const struct target *target);

/* Whether every entry that binds the target lets this act through, at once or with approval. */
bool policy_permits_act(const struct sandbox *sandbox, const struct target *target,
                        const struct intent_act *act);

/* What a call has been given since it was first judged. */
struct prior_decisions {
	bool approved;
	/* Once it is under way it keeps these grants, spent or not, and gets no other. Else NULL. */
	const struct used_grants *used_grants;
};

MUST_USE struct verdict policy_decide_again(const struct sandbox *sandbox,
                                            const struct target *target,
                                            struct prior_decisions prior);

/*
 * The rule or the secret's destination from which a tunnel to this origin would hide calls, or
 * NULL. Loading refuses such a tunnel; a grant or a mode never opens one.
 */
const struct rule *policy_hidden_by(const struct sandbox *sandbox, const struct origin *tunnel);

/*
 * How many bytes of the host's name the sandbox was free to choose, which count against
 * `limits.wildcard_names` when it is resolved. A bare star and a mode are exempt: they allow any
 * leak anyway.
 */
size_t permit_chosen_bytes(const struct permit *permit);

/* What can be said of an origin before any request is seen, as at a CONNECT. It permits nothing. */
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

/* Where a target stands to a secret's `to` rules. */
enum secret_scope {
	SCOPE_ELSEWHERE, /* no rule names its scheme, host and port */
	SCOPE_ORIGIN,    /* one does, but none allows its method and path */
	SCOPE_WITHIN,
};

MUST_USE enum secret_scope policy_secret_scope(const struct secret_spec *secret,
                                               const struct target *target);

/* Whether a rule of its `to` names the host, whatever the scheme and port. */
bool policy_secret_names_host(const struct secret_spec *secret, const struct host *host);
