/* Signs again, with the real AWS key, a request that a sandbox signed with its placeholders. */
#pragma once

#include "broker/swap/swap.h"
#include "daemon/wire/http/message.h"
#include "daemon/worker/secrets/signing_keys.h"

/* The zero signing is that of a call that needs none. Slices borrow the request. */
struct signing {
	bool wanted;
	struct sigv4_scope scope;
	struct slice time, names; /* X-Amz-Date and SignedHeaders */
	struct slice payload;     /* X-Amz-Content-SHA256; empty if the body is to be hashed */
	struct key_claim claim;

	/* Taken at one moment, so that a rotation cannot part them. */
	struct sigv4_key key;
	struct secret key_id, token;
};

/* Whether the request is signed under the wallet's placeholder. */
bool signing_is_asked(const struct secret_set *secret_set, const struct message *request);

/* Whether such a request leaves it to the receiver to hash its body. */
bool signing_needs_body(const struct message *request);

/*
 * Settles whether the call is signed, or refuses it. If it is, `plan` gains the secrets, and
 * `rest`, which starts as the request's fields, loses those that signing replaces. Both live in
 * `arena`.
 */
MUST_USE bool signing_plan(struct signing *signing, const struct permit *permit,
                           const struct secret_set *secret_set, const struct message *request,
                           struct arena *arena, struct swap_plan *plan, struct fields *rest,
                           struct failure *failure);

/* Takes what the claim was given, with the wallet's key id and token. False if one is missing. */
MUST_USE bool signing_take_key(struct signing *signing, const struct secret_set *secret_set,
                               const struct sigv4_key *key);

/* Signs the request as it now is. Gives the filter that its body must pass, or NULL. */
MUST_USE struct filter *signing_apply(const struct signing *signing, struct message *request,
                                      struct slice body, struct arena *arena);

void signing_release(struct signing *signing);
